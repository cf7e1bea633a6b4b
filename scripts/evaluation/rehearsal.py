"""Measure how well rehearsals predict a recogniser's confusions on real speech."""

import os
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import click
import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy import stats

from fst_confuse import Model, audio
from fst_confuse.audio import Condition
from fst_confuse.audio.conditions import describe_conditions
from fst_confuse.audio.rehearsing import DEFAULT_CONDITIONS, DEFAULT_TAKES
from fst_confuse.report.output import OutputTable, render_text

RECOGNISERS = ("wav2vec2", "openai/whisper-tiny")
BOOTSTRAP_SAMPLE_COUNT = 400
TUNING_CONDITION_SETS = (
    [Condition()],
    *([condition] for condition in DEFAULT_CONDITIONS),
    DEFAULT_CONDITIONS,
)
TIMING_PHRASES = [
    *(
        f"turn {action} the {device}"
        for action in ("on", "off")
        for device in ("light", "fan", "heater", "radio", "kitchen light")
    ),
    *(
        f"{action} the {device}"
        for action in ("open", "close")
        for device in ("door", "blinds", "garage")
    ),
    *(f"{action} the {door} door" for action in ("lock", "unlock") for door in ("front", "back")),
    *(f"set a timer for {n} minutes" for n in ("five", "nine", "fifteen", "fifty")),
    *(
        f"{control} {action}"
        for control in ("volume", "brightness", "scroll")
        for action in ("up", "down")
    ),
    *(f"call {contact}" for contact in ("mum", "Tom", "the office", "a taxi")),
    *(f"{which} track" for which in ("next", "previous", "repeat this", "skip this")),
    *("play", "pause", "stop", "cancel", "mute", "help", "go back", "go home", "good night"),
    *("what time is it", "what is the weather", "read my messages"),
]


def select_recordings(recordings, tuning, max_per_word):
    """Select up to `max_per_word` recordings of each word from the tuning or the test speakers."""
    counts, selected = Counter(), []
    for recording in sorted(recordings, key=lambda row: zlib.crc32(row.path.name.encode())):
        is_tuning_speaker = zlib.crc32(recording.speaker.encode()) % 2 == 0
        if is_tuning_speaker == tuning and counts[recording.text] < max_per_word:
            counts[recording.text] += 1
            selected.append(recording)
    return selected


def compute_decision_rates(rehearsal, words):
    """Return the confusion matrix of the 1-best hypotheses, and the number of errors."""
    counts = np.zeros((len(words), len(words)))
    for take in rehearsal.takes:
        counts[words.index(take.phrase.text), words.index(take.text)] += 1
    return counts / counts.sum(axis=1, keepdims=True).clip(1), int(counts.sum() - counts.trace())


def compute_posterior_rates(rehearsal, words):
    """Return the confusion matrix of the mean posteriors."""
    rates = np.zeros((len(words), len(words)))
    for cell in rehearsal.confusion_cells:
        rates[words.index(cell.spoken), words.index(cell.heard)] = cell.rate
    return rates


def compute_edit_baseline(words):
    """Return the negated phone edit distances between the nearest unstressed pronunciations."""
    lexicon = Model().lexicon
    variants = [
        [[phone.rstrip("012") for phone in phones] for phones in lexicon.word(word).forms]
        for word in words
    ]
    return -np.array(
        [
            [min(Levenshtein.distance(x, y) for x in a for y in b) for b in variants]
            for a in variants
        ]
    )


def compute_correlation(predicted, observed, rows):
    """Return Spearman's correlation over the off-diagonal cells of `rows`."""
    off_diagonal = ~np.eye(len(observed), dtype=bool)[rows]
    return stats.spearmanr(predicted[rows][off_diagonal], observed[rows][off_diagonal]).statistic


def compare_with_baseline(predicted, baseline, observed):
    """Return the correlation, its ratio to the baseline's, and that ratio's 95% interval."""

    def compute_ratio(rows):
        baseline_correlation = compute_correlation(baseline, observed, rows)
        return compute_correlation(predicted, observed, rows) / baseline_correlation

    size = len(observed)
    resamples = np.random.default_rng(0).integers(size, size=(BOOTSTRAP_SAMPLE_COUNT, size))
    low, high = np.quantile([compute_ratio(rows) for rows in resamples], [0.025, 0.975])
    all_rows = np.arange(size)
    correlation = compute_correlation(predicted, observed, all_rows)
    return correlation, compute_ratio(all_rows), f"{low:.2f}-{high:.2f}"


def time_rehearsal():
    """Time the command with a cold and a warm cache. The models must already be downloaded."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "commands.txt").write_text("\n".join(TIMING_PHRASES))
        command = [sys.executable, "-m", "fst_confuse", "rehearse", "commands.txt", "--cache", "."]
        for name in ("first", "repeat"):
            start_times = os.times()
            subprocess.run(command, cwd=directory, check=True)
            _, _, user, system, wall = np.subtract(os.times(), start_times)
            print(f"{name}: {user + system:.1f} CPU seconds, {wall:.1f} wall-clock", flush=True)


@click.command()
@click.argument("speech_directory", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--recogniser", "recognisers", multiple=True, default=RECOGNISERS,
    help="A recogniser to evaluate. Repeatable.",
)  # fmt: skip
@click.option("--tuning", is_flag=True, help="Compare several conditions on the tuning speakers.")
@click.option("--most", "max_per_word", default=30, help="The maximum recordings of each word.")
@click.option("--takes", default=DEFAULT_TAKES, help="The synthetic utterances of each word.")
@click.option("--time", "time_only", is_flag=True, help="Only time a rehearsal of 50 commands.")
def main(speech_directory, recognisers, tuning, max_per_word, takes, time_only):
    """SPEECH_DIRECTORY contains speech-commands/manifest.tsv."""
    if time_only:
        time_rehearsal()
        return
    recordings = audio.read_manifest(speech_directory / "speech-commands/manifest.tsv")
    words = sorted({recording.text for recording in recordings})
    selected = select_recordings(recordings, tuning, max_per_word)
    vocabulary, baseline = Model().compile(words), compute_edit_baseline(words)
    for recogniser in recognisers:
        recorded = audio.rehearse(vocabulary, recogniser, recordings=selected)
        observed, error_count = compute_decision_rates(recorded, words)
        predictions = {"phone edits": baseline}
        for channel in ("human", "recogniser"):
            predictions[channel] = Model(channel=channel).compile(words).matrix().scores
        for conditions in TUNING_CONDITION_SETS if tuning else [DEFAULT_CONDITIONS]:
            result = audio.rehearse(vocabulary, recogniser, conditions=conditions, takes=takes)
            name = f"rehearsal, {describe_conditions(conditions)} ({result.accuracy:.0%} correct)"
            predictions[name] = compute_posterior_rates(result, words)
        rows = [
            (name, *compare_with_baseline(predicted, baseline, observed))
            for name, predicted in predictions.items()
        ]
        print(f"\n{recogniser}: {error_count} errors in {len(recorded.takes)} real recordings")
        table = OutputTable(("", "correlation", "times phone edits", "95%"), rows)
        print(render_text(table), flush=True)


if __name__ == "__main__":
    main()
