"""Rendering of results as terminal tables, JSON, CSV, plots and HTML.

output                                      `Output`, and its serialisation in each `--format`
formatting                                  text fragments that several commands share
check, pairs, matrices, simulation,         each command's result as an `Output`
    analysis, validation, design,
    suggestions, wake, channels,
    pronunciations, callsigns, audio,
    rehearsal
github                                      a check as GitHub Actions annotations
figures, heat_map, analysis_plots,          matplotlib figures, and saving them
    channel_plots, audio_plots
drawing                                     a grammar as Graphviz
page, vocabulary_pages, callsign_pages      the pages of `--report`, from templates/
"""
