"""Time fst-confuse and a peer on the same job, on one thread, in the same run."""

import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

import fst_confuse as fc
from benchmarks import peers
from benchmarks.inputs import DIGITS, InputGenerator, write_lines
from benchmarks.table import BenchmarkTable, Cells
from benchmarks.timing import EXECUTABLE, format_duration, measure_process, time_call
from fst_confuse import callsigns
from fst_confuse.analysis import simulate
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.weights import IDENTITY_SCORE, SCORES
from fst_confuse.search.list_search import ListSearch

MAX_PEER_PHRASES = 6_000  # RapidFuzz's time per pair is constant above this size
SCORE_CUTOFF = 0.04  # the lowest score that `check` searches at the default threshold
RANKED_PAIR_COUNT = 4096
LOG_SCORE_TOLERANCE = 1e-4
COMPARISON_COLUMNS = ("times RapidFuzz", "times its whole matrix", "same as brute force")


def _time_rapidfuzz(vocabulary: fc.Vocabulary) -> list[float]:
    """Time one triangle and the full matrix, extrapolating from a sample of a long list."""
    step = math.ceil(vocabulary.count / MAX_PEER_PHRASES)
    sample = vocabulary.phrases.take(np.arange(0, vocabulary.count, step))
    strings = peers.encode_phone_strings(sample)
    scale = (vocabulary.count / len(strings)) ** 2
    return [
        scale * time_call(partial(peers.compute_levenshtein_matrix, strings, choices))
        for choices in (strings, strings.copy())
    ]


def _format_speedups(seconds: float, peer_times: Sequence[float]) -> list[str]:
    return [f"{peer_seconds / seconds:.2f}" for peer_seconds in peer_times]


def _verify_scores(
    phrases: PhraseSet,
    get_log_scores: Callable[[int], ArrayLike],
    phrase_indices: Iterable[int],
    log_cutoff: float,
    *,
    is_top_k: bool = False,
) -> str:
    """Compare search results with brute-force scoring, which does not use the SIMD kernel.

    Args:
        phrases: The list that was searched.
        get_log_scores: Maps a phrase index to the log scores found for it, without homophones.
        phrase_indices: The phrases to verify.
        log_cutoff: The lowest log score that the search had to find.
        is_top_k: Whether the search returned only the best scores of each phrase.

    Returns:
        The table cell: "yes" or "NO".
    """
    lattices = phrases.lattices
    for index in phrase_indices:
        pairs = np.stack(np.broadcast_arrays(index, np.arange(len(phrases))), axis=1)
        is_distinct = np.isinf(lattices.compute_log_scores(lattices, pairs, IDENTITY_SCORE))
        log_scores = lattices.compute_log_scores(lattices, pairs[is_distinct])
        actual = -np.sort(-np.array(get_log_scores(index)))
        expected = -np.sort(-log_scores[log_scores >= log_cutoff])
        if is_top_k:
            expected = expected[: len(actual)]
        if len(expected) != len(actual):
            return "NO"
        if not np.allclose(expected, actual, rtol=0, atol=LOG_SCORE_TOLERANCE):
            return "NO"
    return "yes"


def _verify_pair_ranking(phrases: PhraseSet) -> str:
    """Verify the first phrase of each of the ten best pairs, and the first ten phrases."""
    search = ListSearch(phrases, phrases, 1, np.arange(len(phrases)))
    log_cutoff = math.log(SCORE_CUTOFF)
    ranking = search.rank_pairs("bhattacharyya", RANKED_PAIR_COUNT, log_cutoff)
    first, second, log_scores, _ = ranking.take(~ranking.homophones)
    if len(log_scores) == RANKED_PAIR_COUNT:
        log_cutoff = log_scores[-1] + LOG_SCORE_TOLERANCE

    def get_log_scores(index: int) -> ArrayLike:
        return log_scores[((first == index) | (second == index)) & (log_scores >= log_cutoff)]

    return _verify_scores(phrases, get_log_scores, [*first[:10], *range(10)], log_cutoff)


def _measure_check(inputs: InputGenerator, phrase_count: int, word_count: int) -> Cells:
    model, texts = fc.Model(), inputs.sample_phrases(phrase_count, word_count)
    compile_seconds = time_call(lambda: fc.Model().compile(texts))
    check_seconds = time_call(
        partial(fc.Vocabulary.check, workers=1), setup=lambda: [model.compile(texts)]
    )
    vocabulary = model.compile(texts)
    return (
        format_duration(compile_seconds),
        format_duration(check_seconds),
        *_format_speedups(check_seconds, _time_rapidfuzz(vocabulary)),
        _verify_pair_ranking(vocabulary.phrases) if phrase_count <= MAX_PEER_PHRASES else "",
    )


def build_check_table(inputs: InputGenerator) -> BenchmarkTable:
    """Benchmark `check` on lists of random phrases."""
    rows: dict[str, Callable[[], Cells]] = {}
    for phrase_count, word_count in product((3_000, 15_000), (1, 3, 6, 15)):
        name = f"{phrase_count:,} of {word_count} {'word' if word_count == 1 else 'words'}"
        rows[name] = partial(_measure_check, inputs, phrase_count, word_count)
    return BenchmarkTable(("phrases", "compile", "`check`", *COMPARISON_COLUMNS), rows)


def _measure_matrix(generate_texts: Callable[[], list[str]]) -> Cells:
    model, texts = fc.Model(), generate_texts()
    vocabulary = model.compile(texts)
    peer_times = _time_rapidfuzz(vocabulary)
    cells = []
    for score in SCORES:
        compute_matrix = partial(fc.Vocabulary.matrix, score=score, workers=1)
        seconds = time_call(compute_matrix, setup=lambda: [model.compile(texts)])
        cells.append(" / ".join(_format_speedups(seconds, peer_times)))
    pair_count = vocabulary.count**2
    return *cells, " / ".join(f"{seconds / pair_count * 1e9:.1f}" for seconds in peer_times)


def build_matrix_table(inputs: InputGenerator) -> BenchmarkTable:
    """Benchmark the all-pairs matrix of each score."""
    generators = {
        "10,000 of four digits": lambda: list(map(" ".join, product(DIGITS, repeat=4))),
        "10,000 of three slots": lambda: inputs.generate_slot_phrases(20, 25, 20),
        "10,000 unrelated words": lambda: inputs.sample_words(10_000),
        "3,000 of 3 unrelated words": lambda: inputs.sample_phrases(3_000, 3),
        "1,500 of 6 unrelated words": lambda: inputs.sample_phrases(1_500, 6),
        "500 of 15 unrelated words": lambda: inputs.sample_phrases(500, 15),
    }
    return BenchmarkTable(
        ("phrases", *(f"`{score}`" for score in SCORES), "RapidFuzz, ns a pair"),
        {name: partial(_measure_matrix, generate) for name, generate in generators.items()},
    )


def _measure_dictionary_top_k(inputs: InputGenerator) -> Cells:
    start = time.process_time()
    dictionary = fc.Model().compile("en-us")
    log_scores = [
        np.array([rival.log_score for rival in rivals if not rival.homophone])
        for rivals in dictionary.nearest_each(workers=1)
    ]
    seconds = time.process_time() - start
    sample = inputs.rng.sample(range(dictionary.count), 20)
    verdict = _verify_scores(
        dictionary.phrases, log_scores.__getitem__, sample, -math.inf, is_top_k=True
    )
    speedups = _format_speedups(seconds, _time_rapidfuzz(dictionary))
    return format_duration(seconds), *speedups, verdict


def _measure_close_names(inputs: InputGenerator) -> Cells:
    filename, min_score = inputs.write_names(1_000_000), 0.7
    start = time.process_time()
    names = fc.Model().compile(filename)
    pairs = names.close_pairs(min_score, workers=1)
    seconds = time.process_time() - start
    texts = names.phrases.texts

    def get_log_scores(index: int) -> ArrayLike:
        return [
            math.log(pair.score)
            for pair in pairs
            if texts[index] in (pair.a, pair.b) and not pair.homophone
        ]

    sample = [texts.index(pair.a) for pair in inputs.rng.sample(pairs, 3)]
    verdict = _verify_scores(names.phrases, get_log_scores, sample, math.log(min_score))
    speedups = _format_speedups(seconds, _time_rapidfuzz(names))
    return f"{format_duration(seconds)}, for {len(pairs):,} pairs", *speedups, verdict


def build_large_table(inputs: InputGenerator) -> BenchmarkTable:
    """Benchmark searches of the largest lists."""
    return BenchmarkTable(
        ("job", "time", *COMPARISON_COLUMNS),
        {
            "the top 10 for every dictionary word": partial(_measure_dictionary_top_k, inputs),
            "a million names, every pair from 0.7": partial(_measure_close_names, inputs),
        },
    )


def _measure_startup() -> Cells:
    baseline_command = [sys.executable, write_lines("start_up.py", [peers.STARTUP_SCRIPT])]
    measure_process(baseline_command)  # fills numba's cache
    usage = measure_process([EXECUTABLE, "compare", "wait", "eight"], repeats=5)
    baseline = measure_process(baseline_command, repeats=5)
    return (
        format_duration(usage.cpu_seconds),
        "importing pynini and calling numba",
        format_duration(baseline.cpu_seconds),
    )


def _measure_cold_start() -> Cells:
    with tempfile.TemporaryDirectory() as cache_directory:
        usage = measure_process(
            [EXECUTABLE, "check", "nato"], repeats=1, extra_env={"NUMBA_CACHE_DIR": cache_directory}
        )
    return format_duration(usage.cpu_seconds), "", ""


def _measure_callsign_search(inputs: InputGenerator) -> Cells:
    vocabulary = fc.Model().compile("callsigns")
    vocabulary.nearest("kilo lima mike one two five")  # JIT-compiles the search
    queries = vocabulary.grammars[0].sample(20, inputs.rng.randrange(1000))
    seconds = time_call(lambda: [vocabulary.nearest(" ".join(words)) for words in queries])
    return format_duration(seconds / len(queries)), "", ""


def _measure_simulation() -> Cells:
    model = fc.Model()
    strings = peers.encode_phone_strings(model.compile("digit-triples").phrases)
    labels = np.array([ord(phone) - peers.FIRST_PHONE_CODE_POINT for phone in "".join(strings)])
    offsets = np.cumsum([0, *map(len, strings)])
    weights = model.channel.substitution, model.channel.deletion, model.channel.insertion
    run_peer = partial(
        peers.compute_forward_matrix, labels, offsets, *map(np.ascontiguousarray, weights)
    )
    run_peer()  # JIT-compiles it
    seconds = time_call(lambda: simulate(model.compile("digit-triples"), workers=1))
    return format_duration(seconds), "ten plain matrices", format_duration(10 * time_call(run_peer))


def _measure_assignment(inputs: InputGenerator) -> Cells:
    assign = partial(callsigns.assign, operator="BAW", model=fc.Model())
    times = [
        time_call(assign, setup=lambda: [inputs.sample_callsigns(30)], repeats=1) for _ in range(21)
    ]
    return format_duration(float(np.median(times))), "", ""


def build_targets_table(inputs: InputGenerator) -> BenchmarkTable:
    """Benchmark the jobs that have a latency target."""
    return BenchmarkTable(
        ("job", "time", "beside", "its time"),
        {
            "`compare wait eight`": _measure_startup,
            "the first `check nato`, which compiles": _measure_cold_start,
            "the top 10 for one of 17,576,000 call-signs": partial(
                _measure_callsign_search, inputs
            ),
            "`simulate digit-triples`, six SNRs": _measure_simulation,
            "`assign` against 30 new call-signs, median": partial(_measure_assignment, inputs),
        },
    )
