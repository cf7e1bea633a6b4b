"""Evaluate the recogniser channel on real recognisers' errors, against phone edit distances."""

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from random import Random
from zlib import crc32

import numpy as np

import fst_confuse as fc
from builders.recogniser_channel.earnings import EarningsCorpus
from builders.recogniser_channel.fitting import (
    CANDIDATE_THRESHOLDS,
    estimate_real_and_random_errors,
    fit_rate_curve,
    fit_recogniser_channel,
)
from builders.recogniser_channel.utterances import (
    count_usable_segments,
    group_by_snr,
    measure_error_rates,
    read_utterances,
)
from evaluation.ranking_task import RankingTask, WordPairs, build_comparison_table
from evaluation.runner import OutputBlocks, run_parts
from fst_confuse.analysis.misheard import misheard_each
from fst_confuse.channel import Channel, load_channel
from fst_confuse.fitting.discriminative import have_same_stem
from fst_confuse.report.output import OutputTable

PHRASE_COUNT = 400
TOP_K_VALUES = (10, 100)
HELD_OUT_ENGINES = ("microsoft", "espnet")
WORD_FOLD_COUNT = 4  # one fold of the training words is held out


def open_earnings(arguments: argparse.Namespace) -> EarningsCorpus:
    return EarningsCorpus(arguments.data / "recognisers" / "earnings21")


def compare_channels(
    task: RankingTask, pairs: WordPairs, channels: Mapping[str, Channel | str]
) -> OutputBlocks:
    """Compare `channels` with edit distances, on pairs with different stems and on all pairs."""
    peer_ranks = {
        "Levenshtein": task.compute_ranks(pairs, task.build_levenshtein_scorer()),
        "normalised Indel": task.compute_ranks(pairs, task.build_indel_scorer()),
    }
    model_ranks = {
        f"{method}, {name}": ranks
        for name, channel in channels.items()
        for method, ranks in task.rank_with_channel(pairs, channel).items()
    }
    masks = {
        "of other stems": np.array([not have_same_stem(*pair) for pair in pairs]),
        "in all": np.full(len(pairs), True),
    }
    for title, mask in masks.items():
        yield f"{mask.sum():,} pairs {title}"
        yield build_comparison_table(
            {method: ranks[mask] for method, ranks in model_ranks.items()},
            {method: ranks[mask] for method, ranks in peer_ranks.items()},
        )


def evaluate_words(arguments: argparse.Namespace) -> OutputBlocks:
    """Rank the errors in Earnings-21's development split, whose spoken words are held out."""
    task = RankingTask.from_directory(arguments.data)
    pairs = task.filter_pairs(row[:2] for row in open_earnings(arguments).read_substitutions("dev"))
    channels = {name: name for name in ("human", "asr-wideband", "recogniser")}
    yield from compare_channels(task, pairs, channels)


def evaluate_held_out_engines(arguments: argparse.Namespace) -> OutputBlocks:
    """Fit to three engines, and test on other engines and other words, for model selection."""
    task, earnings = RankingTask.from_directory(arguments.data), open_earnings(arguments)
    utterances = read_utterances(arguments.errors)
    substitutions = earnings.read_substitutions("train")
    test_words = {
        row.spoken for row in substitutions if crc32(row.spoken.encode()) % WORD_FOLD_COUNT == 1
    }
    test_sets = {
        " and ".join(HELD_OUT_ENGINES): [
            (row.spoken, row.heard)
            for row in substitutions
            if row.spoken in test_words and row.engine in HELD_OUT_ENGINES
        ],
        "Whisper and wav2vec2": [
            (" ".join(spoken), " ".join(heard))
            for spoken, heard in count_usable_segments(utterances)
        ],
    }
    training_counts = [
        counts
        for engine, counts in earnings.count_training_segments().items()
        if engine not in HELD_OUT_ENGINES
    ]
    held_out_words = test_words | {row.spoken for row in earnings.read_substitutions("dev")}
    fitted = fit_recogniser_channel(
        sum(training_counts, Counter()), held_out_words, fit_rate_curve(utterances)
    )
    for name, pairs in test_sets.items():
        yield f"Tested on {name}"
        yield from compare_channels(
            task, task.filter_pairs(pairs), {"wideband": "asr-wideband", "fitted": fitted}
        )


def evaluate_phrases(arguments: argparse.Namespace) -> OutputBlocks:
    """Measure the top-k recall of errors of two or three words, in held-out calls."""
    all_errors = open_earnings(arguments).find_held_out_multiword_errors()
    errors = Random(0).sample(all_errors, PHRASE_COUNT)
    queries = [" ".join(error.spoken) for error in errors]
    expected = [" ".join(error.heard) for error in errors]
    max_k = max(TOP_K_VALUES)
    predictions: dict[str, list[list[str]]] = {}
    if executable := arguments.beside:
        command = [executable, "misheard", "--top", str(max_k), "--format", "json", *queries]
        records = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        predictions[executable] = [
            [rival["phrase"] for rival in record["rivals"]] for record in records
        ]
    for channel in ("human", "recogniser"):
        results = misheard_each(fc.Model(channel=channel).compile("en-us"), queries, max_k)
        predictions[channel] = [[rival.phrase for rival in rivals] for rivals in results]

    def format_recall(nbest_lists: list[list[str]], k: int) -> str:
        hits = [heard in nbest[:k] for heard, nbest in zip(expected, nbest_lists, strict=True)]
        return f"{np.mean(hits):.1%}"

    rows = [
        (name, *(format_recall(nbest_lists, k) for k in TOP_K_VALUES))
        for name, nbest_lists in predictions.items()
    ]
    yield OutputTable((f"{PHRASE_COUNT} errors", *(f"top {k}" for k in TOP_K_VALUES)), rows)


def evaluate_thresholds(arguments: argparse.Namespace) -> OutputBlocks:
    """Measure the fraction of pairs above each threshold, on the development split."""
    real_errors, random_errors = estimate_real_and_random_errors(
        load_channel("recogniser"), open_earnings(arguments).read_substitutions("dev")
    )
    rows = [
        (
            f"{len(errors)} {name}",
            *(f"{np.mean(errors > threshold):.1%}" for threshold in CANDIDATE_THRESHOLDS),
        )
        for name, errors in (("real mistakes", real_errors), ("random pairs", random_errors))
    ]
    yield OutputTable(("limit", *map(str, CANDIDATE_THRESHOLDS)), rows)


def evaluate_rates(arguments: argparse.Namespace) -> OutputBlocks:
    """Compare measured and fitted phone substitution, deletion and insertion rates."""
    utterances = read_utterances(arguments.errors)
    predict_rates = fit_rate_curve(utterances)
    rows = []
    for snr, group in group_by_snr(utterances).items():
        rates = zip(measure_error_rates(group), predict_rates(snr), strict=True)
        cells = [f"{measured:.0%}, {fitted:.0%}" for measured, fitted in rates]
        rows.append([f"{snr:g}", len(group), *cells])
    yield OutputTable(("SNR", "utterances", "replaced", "lost", "added"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--errors",
        type=Path,
        default="errors.tsv",
        help="output of scripts/build-data recogniser-errors",
    )
    parser.add_argument("--beside", help="the fst-confuse executable of a release to compare with")
    parts = {
        "words": evaluate_words,
        "phrases": evaluate_phrases,
        "limit": evaluate_thresholds,
        "engines": evaluate_held_out_engines,
        "rates": evaluate_rates,
    }
    run_parts(parser, parts)


if __name__ == "__main__":
    main()
