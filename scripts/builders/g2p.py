"""Train data/g2p/en-us.npz on 90% of en-us, or evaluate it on the rest.

    scripts/build-data g2p                   train, then evaluate on the dev split
    scripts/build-data g2p --measure test    evaluate the stored model on the test split

Letters are aligned with chunks of zero to two phones by EM. The (letter, chunk) pairs, or
graphones, are then the tokens of a pruned Kneser-Ney n-gram model, which is stored as a WFST.
Training is deterministic.
"""

import argparse
import re
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from fst_confuse.fsts import ArcArrays
from fst_confuse.lexicon import Lexicon, Word, list_headwords
from fst_confuse.lexicon.g2p import G2PModel, load_model, save_model
from fst_confuse.phones import ENGLISH_PHONES, Alphabet, PhoneSequence

MODEL_PATH = Path(__file__).resolve().parents[2] / "data" / "g2p" / "en-us.npz"

# Tuned on the dev split.
NGRAM_ORDER = 7
PRUNING_THRESHOLD = 1.0  # the minimum gain in training log likelihood of an n-gram, in nats
MIN_GRAPHONE_COUNT = 2
EM_ITERATIONS = 8

START_TOKEN, END_TOKEN = 0, 1
PHONE_ID_COUNT = len(ENGLISH_PHONES) + 1  # id 0 is epsilon

Graphone = tuple[str, PhoneSequence]


def load_split(split: str) -> list[Word]:
    """Return the `train`, `dev` or `test` words, partitioned by a checksum of the spelling."""
    return Lexicon().words(
        text
        for text in list_headwords("en-us")
        if re.fullmatch("[a-z']+", text)
        and {0: "test", 1: "dev"}.get(zlib.crc32(text.encode()) % 20, "train") == split
    )


@numba.njit
def encode_chunk(phones: NDArray, end: int, size: int) -> int:
    """Return the id of the chunk `phones[end - size : end]`, as a two-digit number of phone ids."""
    low_digit = phones[end - 1] if size else 0
    high_digit = phones[end - 2] if size == 2 else 0
    return high_digit * PHONE_ID_COUNT + low_digit


@numba.njit
def align_word(letters: NDArray, phones: NDArray, emissions: NDArray, counts: NDArray) -> NDArray:
    """Run forward-backward and Viterbi on one word, and return each letter's best chunk size.

    Args:
        emissions: P(chunk | letter), indexed by ASCII code and chunk id.
        counts: The same shape. The word's expected counts are added to it.
    """
    forward = np.zeros((len(letters) + 1, len(phones) + 1))
    backward, viterbi, best_sizes = forward.copy(), forward.copy(), forward.astype(np.int64)
    forward[0, 0] = backward[-1, -1] = viterbi[0, 0] = 1
    for i, letter in enumerate(letters):
        for end in range(len(phones) + 1):
            for size in range(min(end, 2) + 1):
                probability = emissions[letter, encode_chunk(phones, end, size)]
                forward[i + 1, end] += forward[i, end - size] * probability
                path_probability = viterbi[i, end - size] * probability
                if path_probability > viterbi[i + 1, end] * (1 + 1e-9):  # ties keep the shorter
                    viterbi[i + 1, end], best_sizes[i + 1, end] = path_probability, size
    chunk_sizes, remaining_phones = np.zeros(len(letters), np.int64), len(phones)
    for i in range(len(letters) - 1, -1, -1):
        chunk_sizes[i] = best_sizes[i + 1, remaining_phones]
        remaining_phones -= chunk_sizes[i]
        for end in range(len(phones) + 1):
            for size in range(min(end, 2) + 1):
                chunk = encode_chunk(phones, end, size)
                suffix = emissions[letters[i], chunk] * backward[i + 1, end]
                backward[i, end - size] += suffix
                counts[letters[i], chunk] += forward[i, end - size] * suffix / forward[-1, -1]
    return chunk_sizes


def align_lexicon(words: Sequence[Word]) -> list[list[Graphone]]:
    """Return each pronunciation as graphones, last letter first."""
    entries = [
        (word.text, phones)
        for word in words
        for phones in word.forms
        if len(phones) <= 2 * len(word.text)
    ]
    base_phones = Alphabet().base_phones
    encoded = [
        (
            np.array(list(text.encode())),
            np.array([ENGLISH_PHONES.index(base_phones[phone]) + 1 for phone in phones]),
        )
        for text, phones in entries
    ]
    emissions = np.full((128, PHONE_ID_COUNT**2), 0.01)  # two-phone chunks start out unlikely
    emissions[:, :PHONE_ID_COUNT] = 1
    for _ in range(EM_ITERATIONS):
        counts = np.full_like(emissions, 1e-6)
        alignments = [align_word(letters, phones, emissions, counts) for letters, phones in encoded]
        emissions = counts / counts.sum(axis=1, keepdims=True)
    return [
        [
            (letter, phones[end - size : end])
            for letter, size, end in zip(text, sizes.tolist(), sizes.cumsum().tolist(), strict=True)
        ][::-1]
        for (text, phones), sizes in zip(entries, alignments, strict=True)
    ]


class NgramTable(NamedTuple):
    """Parallel arrays with one entry for each n-gram, shortest first. Index 0 is the empty one."""

    token: NDArray  # the last token
    prefix: NDArray  # the index of the n-gram without its last token
    suffix: NDArray  # the index of the n-gram without its first token
    frequency: NDArray
    order: NDArray


def count_ngrams(tokens: NDArray, max_order: int) -> NgramTable:
    """Count the n-grams of concatenated words, each between `START_TOKEN` and `END_TOKEN`."""
    tables = [NgramTable(*(np.zeros(1, int),) * 5)]
    # The index of the previous order's n-gram that ends at each position, or -1 if there is none.
    ngram_at = np.zeros(len(tokens), int)
    for order in range(1, max_order + 1):
        prefix_at = np.roll(ngram_at, 1)
        positions = np.flatnonzero((prefix_at >= 0) & ((tokens != START_TOKEN) | (order == 1)))
        keys = prefix_at[positions] * (tokens.max() + 1) + tokens[positions]
        _, first_indices, inverse, frequency = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        first = positions[first_indices]
        offset = sum(len(table.token) for table in tables)
        orders = np.full(len(first), order)
        tables.append(
            NgramTable(tokens[first], prefix_at[first], ngram_at[first], frequency, orders)
        )
        ngram_at = np.full(len(tokens), -1)
        ngram_at[positions] = offset + inverse
    return NgramTable(*map(np.concatenate, zip(*tables, strict=True)))


def estimate_kneser_ney(ngrams: NgramTable) -> tuple[NDArray, NDArray]:
    """Return each n-gram's modified Kneser-Ney probability, and its back-off weight."""
    size = len(ngrams.token)
    continuation_counts = np.bincount(ngrams.suffix, minlength=size)
    counts = np.where(continuation_counts > 0, continuation_counts, ngrams.frequency)
    counts[ngrams.token == START_TOKEN] = 0
    totals = np.maximum(np.bincount(ngrams.prefix, counts, size), 1)
    probability, backoff = counts / totals[0], np.zeros(size)
    for order in range(2, ngrams.order.max() + 1):
        indices = np.flatnonzero(ngrams.order == order)
        n = np.bincount(counts[indices], minlength=5)  # counts of counts, as in Chen and Goodman
        discounts = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
        discount = np.array([0, *discounts])[np.minimum(counts[indices], 3)]
        prefix = ngrams.prefix[indices]
        backoff += np.bincount(prefix, discount, size) / totals
        lower_order = backoff[prefix] * probability[ngrams.suffix[indices]]
        probability[indices] = (counts[indices] - discount) / totals[prefix] + lower_order
    return probability, backoff


def prune_ngrams(ngrams: NgramTable, probability: NDArray, backoff: NDArray) -> NDArray:
    """Return a mask of the n-grams over `PRUNING_THRESHOLD`, with their prefixes and suffixes."""
    is_kept = ngrams.order <= 1
    for order in range(ngrams.order.max(), 1, -1):
        indices = np.flatnonzero(ngrams.order == order)
        backed_off = backoff[ngrams.prefix[indices]] * probability[ngrams.suffix[indices]]
        gain = ngrams.frequency[indices] * np.log(probability[indices] / backed_off)
        is_kept[indices] |= gain >= PRUNING_THRESHOLD
        kept = indices[is_kept[indices]]
        is_kept[ngrams.prefix[kept]] = is_kept[ngrams.suffix[kept]] = True
    return is_kept


def build_ngram_fst(
    ngrams: NgramTable, probability: NDArray, is_kept: NDArray, labels: NDArray
) -> ArcArrays:
    """Return a WFST with a state for each history, an arc for each n-gram, and back-off arcs.

    Args:
        labels: Shape (token count, 2): the input and output label of each token.
    """
    kept = np.flatnonzero(is_kept & (ngrams.token != START_TOKEN))
    histories = np.unique(ngrams.prefix[kept])
    state = np.full(len(is_kept), -1)
    state[histories] = np.arange(len(histories))
    for _ in range(NGRAM_ORDER):  # any other n-gram maps to its longest suffix that is a history
        state = np.where(state < 0, state[ngrams.suffix], state)
    source = state[ngrams.prefix[kept]]
    # Recompute the back-off weights, so that each history is still normalised after pruning.
    remaining_mass = 1 - np.bincount(source, probability[kept])
    lower_order_mass = 1 - np.bincount(source, probability[ngrams.suffix[kept]])
    backoff_cost = -np.log(remaining_mass[1:] / lower_order_mass[1:])
    is_end = ngrams.token[kept] == END_TOKEN
    final = np.full(len(histories), np.inf)
    final[source[is_end]] = -np.log(probability[kept[is_end]])
    arc_ngrams, epsilons = kept[~is_end], np.zeros(len(backoff_cost), int)
    columns = [  # source, target, ilabel, olabel and cost; the back-off arcs come first
        np.append(np.arange(1, len(histories)), source[~is_end]),
        np.append(state[ngrams.suffix[histories[1:]]], state[arc_ngrams]),
        np.append(epsilons, labels[ngrams.token[arc_ngrams], 0]),
        np.append(epsilons, labels[ngrams.token[arc_ngrams], 1]),
        np.append(backoff_cost, -np.log(probability[arc_ngrams])),
    ]
    by_source = np.argsort(columns[0], kind="stable")
    start = int(state[1])  # n-gram 1 is the unigram START_TOKEN
    return ArcArrays(start, final, *(column[by_source] for column in columns))


def train_model(words: Sequence[list[Graphone]]) -> tuple[ArcArrays, list[PhoneSequence]]:
    """Return the WFST, and the chunk of each output label."""
    counts = Counter(graphone for word in words for graphone in word)
    words = [word for word in words if all(counts[g] >= MIN_GRAPHONE_COUNT for g in word)]
    graphones = sorted({graphone for word in words for graphone in word})
    chunks = sorted({chunk for _, chunk in graphones})
    token_ids = {graphone: token for token, graphone in enumerate(graphones, END_TOKEN + 1)}
    labels = [(0, 0), (0, 0), *((ord(letter), chunks.index(chunk)) for letter, chunk in graphones)]
    tokens = [t for word in words for t in (START_TOKEN, *map(token_ids.get, word), END_TOKEN)]
    ngrams = count_ngrams(np.array(tokens), NGRAM_ORDER)
    probability, backoff = estimate_kneser_ney(ngrams)
    is_kept = prune_ngrams(ngrams, probability, backoff)
    return build_ngram_fst(ngrams, probability, is_kept, np.array(labels)), chunks


def evaluate_model(model: G2PModel, words: Sequence[Word]) -> dict[str, float]:
    """Return the CPU time per word, and the word accuracy with three treatments of stress."""
    start_time = time.process_time()
    predictions = [model.predict(word.text) for word in words]
    metrics = {"ms a word": 1000 * (time.process_time() - start_time) / len(words)}
    for name, ignored in {"phones": "012", "primary stress": "02", "all stress": ""}.items():
        is_correct = [
            strip_stress(prediction, ignored) in [strip_stress(p, ignored) for p in word.forms]
            for prediction, word in zip(predictions, words, strict=True)
        ]
        metrics[f"% correct in {name}"] = 100 * np.mean(is_correct)
    return metrics


def strip_stress(phones: PhoneSequence, stress_digits: str) -> list[str]:
    return [phone.rstrip(stress_digits) for phone in phones]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--measure", choices=["dev", "test"], help="only evaluate the stored model, on this split"
    )
    split = parser.parse_args().measure
    if not split:
        save_model(MODEL_PATH, *train_model(align_lexicon(load_split("train"))))
        split = "dev"
    held_out = load_split(split)
    print(f"{len(held_out):,} {split} words, model of {MODEL_PATH.stat().st_size:,} bytes")
    for name, value in evaluate_model(load_model(MODEL_PATH), held_out).items():
        print(f"{value:6.1f} {name}")


if __name__ == "__main__":
    main()
