"""Time every command and its Python call, at a typical input size and at ten times that size."""

import shlex
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import fst_confuse as fc
from benchmarks.inputs import InputGenerator
from benchmarks.table import BenchmarkTable, Cells
from benchmarks.timing import EXECUTABLE, format_duration, measure_process, time_call
from fst_confuse import analysis, audio, callsigns
from fst_confuse.analysis.lint import lint_grammar
from fst_confuse.analysis.misheard import misheard_each
from fst_confuse.design import design, suggest
from fst_confuse.fitting.learning import fit_channel
from fst_confuse.grammar import load_grammar
from fst_confuse.readers.phrases import read_phrases
from fst_confuse.report.drawing import draw_grammar


class Workload(NamedTuple):
    """An input whose size can be scaled.

    Attributes:
        size: The typical size, counted in `unit`.
        create_input: Maps a size to the command's argument, which is usually a file name.
    """

    size: int
    unit: str
    create_input: Callable[[int], object]


class CommandBenchmark(NamedTuple):
    """One row of the table.

    Attributes:
        template: The command's arguments, with a format field for the workload's input.
        python_call: The equivalent library call, which takes the same input.
    """

    template: str
    workload: Workload | None = None
    python_call: Callable[[Any], object] | None = None

    @property
    def name(self) -> str:
        command = self.template.replace("{0}", "X").replace("{}", "X").split(" -o ")[0]
        if self.workload is None:
            return f"`{command}`"
        return f"`{command}`, {self.workload.size:,} {self.workload.unit}"

    def measure_row(self) -> Cells:
        if self.workload is None:
            return *self._measure_command(None), "", "", ""
        argument = self.workload.create_input(self.workload.size)
        typical_cells = self._measure_command(argument)
        python_cell = ""
        if self.python_call:
            python_cell = format_duration(time_call(partial(self.python_call, argument), repeats=2))
        large_argument = self.workload.create_input(10 * self.workload.size)
        return *typical_cells, python_cell, *self._measure_command(large_argument)

    def _measure_command(self, argument: object) -> Cells:
        command = [EXECUTABLE, *shlex.split(self.template.format(argument))]
        usage = measure_process(command, repeats=1)
        return format_duration(usage.cpu_seconds), f"{usage.peak_megabytes:.0f} MB"


def _compile_source(source: str, **model_options: Any) -> fc.Vocabulary:
    return fc.Model(**model_options).compile(source)


def _check_source(source: str, **model_options: Any) -> object:
    return _compile_source(source, **model_options).check()


def _query_dictionary(query: Callable[..., Iterable[object]], path: str) -> object:
    return list(query(_compile_source("en-us"), read_phrases(path)))


def _pronounce_file(path: str) -> object:
    return fc.Model().lexicon.words([entry.text for entry in read_phrases(path)])


def _list_benchmarks(inputs: InputGenerator) -> list[CommandBenchmark]:
    words = partial(Workload, unit="words", create_input=inputs.write_words)
    names = partial(Workload, unit="names", create_input=inputs.write_names)
    commands = partial(Workload, unit="commands", create_input=inputs.write_commands)
    clips = partial(Workload, unit="clips", create_input=inputs.write_recordings)
    shared_prefix = Workload(2, "words", lambda size: inputs.sample_phrase(size - 1))
    digit_grammar = Workload(4, "digits in a grammar", inputs.write_digit_grammar)
    word_grammar = Workload(1_000, "words", inputs.write_word_grammar)
    observations = Workload(10_000, "observations", inputs.write_observations)
    schedule = Workload(20, "days of 1,000 flights", inputs.write_schedule)
    callsign_list = Workload(30, "call-signs", lambda size: " ".join(inputs.sample_callsigns(size)))
    row = CommandBenchmark
    return [
        row("compare '{0} five' '{0} nine'", shared_prefix,
            lambda prefix: fc.Model().compare(f"{prefix} five", f"{prefix} nine").min_error),
        row("check {}", commands(300), _check_source),
        row("check {} --rules connected", commands(300), partial(_check_source, rules="connected")),
        row("check {} --language de", commands(300), partial(_check_source, language="de")),
        row("wake 'okay zuma' --in {}", commands(300),
            lambda path: fc.wake("okay zuma", within=_compile_source(path, channel="recogniser"))),
        row("check {}", words(10_000), _check_source),
        row("check {}", names(10_000), _check_source),
        row("check {}", digit_grammar, _check_source),
        row("check {}", Workload(300, "words in a grammar", inputs.write_word_grammar),
            _check_source),
        row("check {} --report out.html", commands(300)),
        row("nearest --queries {}", words(1_000),
            partial(_query_dictionary, fc.Vocabulary.nearest_each)),
        row("nearest --queries {0} --in {0} -o top.csv", names(3_000),
            lambda path: list(_compile_source(path).nearest_each())),
        row("misheard --queries {}", words(100), partial(_query_dictionary, misheard_each)),
        row("density --queries {}", words(300),
            partial(_query_dictionary, fc.Vocabulary.neighbourhoods)),
        row("matrix {} -o m.npz", words(1_000), lambda path: _compile_source(path).matrix()),
        row("simulate {}", commands(300), lambda path: analysis.simulate(_compile_source(path))),
        row("simulate {} --snr 0", digit_grammar,
            lambda path: analysis.simulate(_compile_source(path), 0)),
        row("analyze {}", commands(1_000), lambda path: analysis.analyze(_compile_source(path))),
        row("validate {}", observations, analysis.validate),
        row("design en-us --size {}", Workload(26, "words chosen", int),
            lambda size: design(_compile_source("en-us"), size)),
        row("suggest 'open file' --in {}", commands(300),
            lambda path: suggest("open file", _compile_source(path))),
        row("callsigns check {}", schedule,
            lambda path: callsigns.check(callsigns.read_schedule(path))),
        row("callsigns deconflict {} -o new.csv", schedule,
            lambda path: callsigns.deconflict(callsigns.read_schedule(path))),
        row("callsigns assign {} --operator BAW", callsign_list,
            lambda text: callsigns.assign(text.split(), "BAW")),
        row("callsigns say {}", callsign_list, lambda text: list(map(callsigns.say, text.split()))),
        row("pronounce --in {}", Workload(1_000, "invented words", inputs.write_pseudowords),
            _pronounce_file),
        row("compile {} -o out.lattice", words(10_000),
            lambda path: _compile_source(path).save("out.lattice")),
        row("grammar count {}", word_grammar, lambda path: load_grammar(path).count),
        row("grammar list {}", word_grammar, lambda path: list(load_grammar(path).phrases())),
        row("grammar sample callsigns -n {}", Workload(10_000, "phrases", int),
            lambda size: load_grammar("callsigns").sample(size)),
        row("grammar accepts {} x", word_grammar, lambda path: load_grammar(path).accepts("x")),
        row("grammar lint {}", word_grammar, lint_grammar),
        row("grammar draw {} -o g.dot", word_grammar,
            lambda path: draw_grammar(load_grammar(path))),
        row("channel fit {} -o mine.tsv", observations, fit_channel),
        row("channel measure {} -o mine.tsv", clips(12), audio.measure),
        row("audio train {} -o words.npz", clips(80), audio.train),
        row("audio test words.npz {}", clips(80),
            lambda path: audio.evaluate(audio.Recogniser.load("words.npz"), path)),
        row("audio verify {}", clips(32), lambda path: audio.verify(audio.force(path))),
        row("channel list"),
        row("channel show"),
        row("channel calibrate radio"),
    ]  # fmt: skip


def build_commands_table(inputs: InputGenerator) -> BenchmarkTable:
    return BenchmarkTable(
        ("command", "time", "memory", "Python", "time at 10x", "memory"),
        {benchmark.name: benchmark.measure_row for benchmark in _list_benchmarks(inputs)},
    )
