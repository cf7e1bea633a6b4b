"""Measure the highest ratio of Bayes error to score, which sets the list search's score cutoff."""

import argparse
import logging
import random
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import fst_confuse as fc
from evaluation.tolerances import estimate_errors
from fst_confuse.lexicon.frequency import load_familiar_words
from fst_confuse.scoring.weights import IDENTITY_SCORE, SYMMETRIC_SCORE

# Channel, SNR, and either a rule set or "weighted" for a lexicon with unequal weights.
CONDITIONS = [
    *(("human", snr, None) for snr in (12, 6, 0, -6, -12)),
    ("asr-wideband", None, None), ("asr-wideband", 0, None),
    ("human", 6, "connected"), ("human", 0, "connected"), ("human", 0, "weighted"),
]  # fmt: skip
MIN_ERROR, MAX_ERROR = 0.005, 0.3
RECHECKED_COUNT = 10  # the highest ratios are estimated again with more samples
UNITS = "oh one two three four five six seven eight nine".split()
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()


def sample_phrases(rng):
    """Return numbers, years and acronyms, and words that are close to their verbalizations."""
    number_words = UNITS + TEENS + TENS
    short_words = [word for word in load_familiar_words() if 2 <= len(word) <= 4]
    samplers = [
        lambda: str(rng.randrange(10 ** rng.randint(1, 6))),
        lambda: str(rng.randrange(1100, 2100)),
        lambda: f"{rng.randrange(10, 130)} {rng.randrange(10, 1000)}",
        lambda: " ".join(rng.choices(number_words, k=rng.randint(1, 4))),
        lambda: rng.choice(short_words).upper(),
        lambda: "".join(rng.choices("ABCDEFGIKLMNOPSTUV", k=rng.randint(2, 4))),
        lambda: f"{rng.choice('ABDEMNPT')}{rng.randrange(1000)}",
        lambda: rng.choice(short_words),
    ]
    templates = "{}", "room {}", "go to {} for the data"
    return [text.format(sample()) for text in templates for sample in samplers for _ in range(60)]


def write_weighted_lexicon(rng, directory):
    """Write invented words, each with a likely pronunciation and an unrelated rarer one."""
    lexicon = fc.Model().lexicon
    short_words = [word for word in load_familiar_words() if len(word) <= 5]
    words = ["zz" + "".join(letters) for letters in product("abcdefgh", repeat=3)]
    likely, rare = (rng.sample(short_words, len(words)) for _ in range(2))
    lines = (
        f"{word} {weight} {' '.join(lexicon.word(source).forms[0])}\n"
        for word, *sources in zip(words, likely, rare, strict=True)
        for source, weight in zip(sources, (1, rng.choice((0.1, 0.2, 0.5))), strict=True)
    )
    (path := Path(directory, "lexiconp.txt")).write_text("".join(lines), encoding="utf-8")
    return path, words


def select_pairs(phrases, count, rng):
    """Return (indices, score) of random close pairs, and of those with high `forward` scores."""
    lattices = phrases.lattices

    def compute_log_scores(pairs, score):
        return lattices.compute_log_scores(lattices, pairs, score)

    rows = lattices.get_row_operand(SYMMETRIC_SCORE).with_groups(phrases.meaning_ids)
    scorer = phrases.get_scorer(SYMMETRIC_SCORE)
    found = scorer.find_top_k(rows, 10, log_cutoff=np.log(1e-3), workers=1)
    queries, ranks = np.nonzero(np.isfinite(found.log_scores))
    pairs = np.unique(np.sort(np.stack((queries, found.columns[queries, ranks]), axis=1)), axis=0)
    pairs = pairs[np.isinf(compute_log_scores(pairs, IDENTITY_SCORE))]
    log_scores = compute_log_scores(pairs, SYMMETRIC_SCORE)
    crossed = compute_log_scores(pairs, "forward") + compute_log_scores(pairs[:, ::-1], "forward")
    own = compute_log_scores(np.arange(len(phrases)).repeat(2), "forward")
    predicted = (crossed - own[pairs].sum(axis=1)) / 4
    close = np.flatnonzero(log_scores > np.log(2 * MIN_ERROR)).tolist()
    chosen = sorted(
        {
            *rng.sample(close, min(count, len(close))),
            *np.argsort(log_scores - predicted)[:count],
            *np.argsort(log_scores - 2 * predicted)[:count],
        }
    )
    return pairs[chosen], np.exp(log_scores[chosen])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200, help="of each kind, for each channel")
    parser.add_argument("--seed", type=int, default=0, help="for the phrases and the pairs")
    arguments = parser.parse_args()
    logging.getLogger("fst_confuse").setLevel(logging.ERROR)

    print("| channel | pairs | median min_error / score | highest | for | lowest variant ratio |")
    print("| --- " * 6 + "|")
    for channel, snr, variant in CONDITIONS:
        rng = random.Random(arguments.seed)
        with tempfile.TemporaryDirectory() as directory:
            if variant == "weighted":
                lexicon, texts = write_weighted_lexicon(rng, directory)
                model = fc.Model(channel=channel, snr=snr, lexicon=lexicon)
            else:
                texts = sample_phrases(rng)
                model = fc.Model(channel=channel, snr=snr, rules=variant)
            phrases = model.compile(texts).phrases
        pairs, scores = select_pairs(phrases, arguments.pairs, rng)
        pair_texts = np.array(phrases.texts, object)[pairs]
        errors = estimate_errors(model, pair_texts.ravel().tolist(), 2048)
        in_range = np.flatnonzero((errors >= MIN_ERROR) & (errors <= MAX_ERROR))
        ratios = errors[in_range] / scores[in_range]
        top = in_range[np.argsort(ratios)[-RECHECKED_COUNT:]]
        errors = estimate_errors(model, pair_texts[top].ravel().tolist(), 32_768)
        worst = np.argmax(errors / scores[top])
        cells = [
            ", ".join(filter(None, (channel, "" if snr is None else f"{snr} dB", variant))),
            len(ratios),
            f"{np.median(ratios):.2f}",
            f"{errors[worst] / scores[top[worst]]:.2f}",
            f"{' / '.join(pair_texts[top[worst]])}, min_error {errors[worst]:.2g}",
            f"{phrases.compiler.word_lattices.compute_min_variant_ratio():.2f}",
        ]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
