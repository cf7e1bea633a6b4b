"""Evaluate the built-in channels on listeners' errors, against peers. Needs the bench extra."""

import argparse
import random
import re
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy.stats import rankdata, spearmanr

import fst_confuse as fc
from builders.human_channels.corpus import MIN_CONSISTENT_LISTENERS, ConfusionCorpus
from builders.human_channels.model import ListenerModel, find_miller_nicely_files
from evaluation.ranking_task import RankingTask, build_comparison_table
from evaluation.runner import OutputBlocks, run_parts
from fst_confuse.channel import load_channel
from fst_confuse.channel.calibration import calibrate_channel
from fst_confuse.readers.observations import read_observations
from fst_confuse.report.output import OutputTable

FOLD_COUNT = 5
CANDIDATE_SNRS = (-6.0, 0.0, 6.0, 12.0)
COMMAND_COUNT = 300
SAMPLE_COUNT = 20

# Cox and Vinagre's Table 6: by SNR, the minimum stress with diagonal and with distance scaling.
PUBLISHED_STRESS = {
    12: (0.002, 0.001), 6: (0.004, 0.003), 0: (0.009, 0.01),
    -6: (0.04, 0.04), -12: (0.14, 0.12), -18: (0.59, 0.19),
}  # fmt: skip
USER_REPORTED_PAIRS = (
    ("fine", "find"), ("whale", "twelve"), ("gold", "hold"), ("fifteen", "fifty"),
    ("command odd", "command dot"), ("pipe sim", "type seven"), ("fird", "bird"),
)  # fmt: skip


def evaluate_ranking(arguments: argparse.Namespace) -> OutputBlocks:
    """Rank listeners' word confusions in the development split, to which no channel was fitted."""
    task = RankingTask.from_directory(arguments.data)
    pairs = [row[:2] for row in read_observations(arguments.data / "words" / "eccc_dev_pairs.tsv")]
    peers = {
        "panphon": task.build_panphon_scorer(),
        "phonetics-ipa": task.build_phonetics_ipa_scorer(),
        "RapidFuzz": task.build_indel_scorer(),
    }
    yield f"{len(pairs)} pairs among {len(task.candidates):,} candidates"
    yield build_comparison_table(
        task.rank_with_channel(pairs),
        {name: task.compute_ranks(pairs, scorer) for name, scorer in peers.items()},
    )


def cross_validate_ranking(arguments: argparse.Namespace) -> OutputBlocks:
    """Cross-validate the ranking task on the training split, for model selection."""
    task = RankingTask.from_directory(arguments.data)
    corpus = ConfusionCorpus.from_directory(arguments.data / "words")
    consistent_pairs = task.filter_pairs(
        (row.spoken, row.heard)
        for row in corpus.responses
        if row.listener_count >= MIN_CONSISTENT_LISTENERS
    )
    fold_words: list[set[str]] = [set() for _ in range(FOLD_COUNT)]
    for row in corpus.responses:
        fold_words[crc32(row.spoken.encode()) % FOLD_COUNT].add(row.spoken)
    fold_pairs = [[pair for pair in consistent_pairs if pair[0] in words] for words in fold_words]
    fold_ranks = defaultdict(list)
    for snr in CANDIDATE_SNRS:
        for words, test_pairs in zip(fold_words, fold_pairs, strict=True):
            training_corpus = corpus.exclude_spoken_words(words)
            model = ListenerModel.fit(arguments.data / "phonemes", training_corpus, snr=snr)
            channel = model.build_human_channel()
            for method, ranks in task.rank_with_channel(test_pairs, channel).items():
                fold_ranks[f"{method}, fitted at {snr:g} dB"].append(ranks)
    pairs = [pair for test_pairs in fold_pairs for pair in test_pairs]
    yield f"{len(pairs):,} pairs in {FOLD_COUNT} folds by spoken word"
    yield build_comparison_table(
        {name: np.concatenate(ranks) for name, ranks in fold_ranks.items()},
        {"RapidFuzz": task.compute_ranks(pairs, task.build_indel_scorer())},
    )


def evaluate_stress(arguments: argparse.Namespace) -> OutputBlocks:
    """Compute stress on each Miller and Nicely table, for `human` and for a fit without it."""
    corpus = ConfusionCorpus.from_directory(arguments.data / "words")
    directory = arguments.data / "phonemes"
    rows = []
    for snr, path in reversed(find_miller_nicely_files(directory).items()):
        refitted = ListenerModel.fit(directory, corpus, held_out_snr=snr).build_human_channel()
        published_diagonal, published_distance = PUBLISHED_STRESS[int(snr)]
        for name, channel in (("shipped", load_channel()), ("left out", refitted)):
            match = calibrate_channel(channel.with_snr(snr), [path]).matches[0]
            diagonal = match.diagonal_stress, published_diagonal
            distance = match.distance_stress, published_distance
            rows.append((f"{snr:g}", name, match.stress, *diagonal, *distance, match.random_stress))
    yield OutputTable(
        ("SNR", "fit", "as it is", "Eq. 1", "paper", "Eqs. 2-5", "paper", "random"), rows
    )


def evaluate_alphabets(arguments: argparse.Namespace) -> OutputBlocks:
    """List the worst pairs of the letters, the digits and the NATO alphabet."""
    for name, pair_count in (("letters", 12), ("digits", 5), ("nato", 3)):
        pairs = fc.Model().compile(name).worst_pairs(pair_count)
        rows = [(f"{pair.a}/{pair.b}", pair.score, pair.min_error) for pair in pairs]
        yield OutputTable((name, "score", "min_error"), rows)


def evaluate_digit_confusions(arguments: argparse.Namespace) -> OutputBlocks:
    """Rank the digit pairs that listeners confused in white noise, to which nothing was fitted."""
    counts = defaultdict[frozenset[str], float](float)
    for path in sorted((arguments.data / "words" / "digits").glob("*.tsv")):
        for spoken, heard, count, _ in read_observations(path):
            counts[frozenset((spoken, heard))] += count
    pairs = list(combinations("one two three four five six seven eight nine".split(), 2))
    observed = np.array([counts[frozenset(pair)] for pair in pairs])
    task = RankingTask.from_directory(arguments.data)
    score_candidates = task.build_indel_scorer()
    scores = {"phone edits": [score_candidates(a)[task.word_indices[b]] for a, b in pairs]}
    for channel in ("human", "recogniser"):
        comparisons = [fc.Model(channel=channel).compare(*pair) for pair in pairs]
        scores[f"{channel}: score"] = [pair.bhattacharyya for pair in comparisons]
        scores[f"{channel}: min_error"] = [pair.min_error for pair in comparisons]
    ranks = np.array([rankdata(np.negative(column)) for column in scores.values()]).T.tolist()
    rows = [
        ("/".join(pairs[index]), int(observed[index]), *ranks[index])
        for index in np.argsort(-observed)[:6]
    ]
    correlations = [float(spearmanr(observed, column).statistic) for column in scores.values()]
    rows.append(("rank correlation", "", *correlations))
    yield f"{sum(counts.values()):,.0f} trials; the rank of each pair among {len(pairs)}"
    yield OutputTable(("pair", "confusions", *scores), rows)


def read_talon_commands(directory: Path) -> list[str]:
    """Expand the rules in Talon's list and command files, except those that have captures."""
    phrases = []
    for path in sorted(directory.glob("*.talon*")):
        body = path.read_text(encoding="utf-8").split("\n-\n")[-1]
        for rule in re.findall(r"^([a-z(\[][^:<\n]*):", body, re.MULTILINE):
            pattern = re.sub(r"\[(.*?)\]", r"(\1|)", rule)  # [optional] becomes (optional|)
            branches = [pattern] if "(" in pattern else pattern.split("|")
            for branch in branches:
                alternatives = (group.split("|") for group in re.split(r"[()]", branch))
                phrases += [" ".join(" ".join(words).split()) for words in product(*alternatives)]
    return list(dict.fromkeys(phrases))


def evaluate_reported_pairs(arguments: argparse.Namespace) -> OutputBlocks:
    """Rank the pairs that voice-control users report, among ordinary commands."""
    reported = [phrase for pair in USER_REPORTED_PAIRS for phrase in pair]
    talon_commands = read_talon_commands(arguments.data / "grammars" / "talon")
    singles = [command for command in talon_commands if command not in reported]
    chains = sorted({f"{a} {b}" for a, b in product(singles, singles)} - set(singles))
    ranks = []
    for seed in range(SAMPLE_COUNT):
        distractors = singles + random.Random(seed).sample(chains, COMMAND_COUNT - len(singles))
        vocabulary = fc.Model().compile(distractors + reported)
        nearest = {
            rivals.query: [rival.phrase for rival in rivals]
            for rivals in vocabulary.nearest_each(reported, vocabulary.count)
        }
        ranks.append(
            [(nearest[a].index(b) + 1, nearest[b].index(a) + 1) for a, b in USER_REPORTED_PAIRS]
        )
    yield f"All {len(singles)} single commands, and sampled chains of two to make {COMMAND_COUNT}"
    cells = np.hstack([ranks[0], np.max(ranks, axis=0)]).tolist()
    yield OutputTable(
        ("a", "b", "rank of b", "rank of a", f"worst of {SAMPLE_COUNT} draws: b", "a"),
        [(*pair, *row) for pair, row in zip(USER_REPORTED_PAIRS, cells, strict=True)],
    )


def main() -> None:
    parts = {
        "ranking": evaluate_ranking,
        "stress": evaluate_stress,
        "alphabets": evaluate_alphabets,
        "morgan": evaluate_digit_confusions,
        "commands": evaluate_reported_pairs,
        "folds": cross_validate_ranking,
    }
    run_parts(argparse.ArgumentParser(description=__doc__), parts)


if __name__ == "__main__":
    main()
