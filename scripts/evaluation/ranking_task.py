"""The ranking task: given a spoken word, rank the word that was heard among candidate words."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist

import fst_confuse as fc
from fst_confuse.analysis.misheard import misheard_each
from fst_confuse.channel import Channel
from fst_confuse.fsa.batch import Floats
from fst_confuse.lexicon import Lexicon
from fst_confuse.phones import IPA, Alphabet
from fst_confuse.report.output import OutputTable
from fst_confuse.search.results import Rivals

SEARCH_DEPTH = 2_000  # candidates that fst-confuse ranks; all others tie for the last rank
BOOTSTRAP_SAMPLE_COUNT = 2_000
PANPHON_SYMBOLS = IPA | {"er": "ɜ˞", "ch": "t͡ʃ", "jh": "d͡ʒ"}

WordPairs = Sequence[tuple[str, str]]
"""(spoken, heard) pairs."""
ScoreFunction = Callable[[str], Floats]
"""Maps a spoken word to a score for each candidate. A higher score is a likelier confusion."""
RanksByMethod = dict[str, Floats]


class RankingTask:
    """A candidate list, and the scoring methods to compare on it."""

    def __init__(self, candidates: Sequence[str]) -> None:
        self.candidates = candidates
        self.word_indices = {word: index for index, word in enumerate(candidates)}
        base_phones = Alphabet().base_phones
        self._pronunciations = [
            [base_phones[symbol] for symbol in word.forms[0]]
            for word in Lexicon(guess=False).words(candidates)
        ]
        keys = [" ".join(phones) for phones in self._pronunciations]
        _, self._homophone_ids = np.unique(keys, return_inverse=True)

    @classmethod
    def from_directory(cls, data_directory: Path) -> "RankingTask":
        return cls((data_directory / "words" / "candidates.txt").read_text().split())

    def filter_pairs(self, pairs: Iterable[tuple[str, str]]) -> WordPairs:
        """Return the distinct pairs of candidates that are not homophones, sorted."""
        return sorted(
            (spoken, heard)
            for spoken, heard in set(pairs)
            if {spoken, heard} <= self.word_indices.keys()
            and self._get_homophone_id(spoken) != self._get_homophone_id(heard)
        )

    def compute_ranks(self, pairs: WordPairs, score_candidates: ScoreFunction) -> Floats:
        """Rank each heard word among the candidates, except the spoken word and its homophones.

        Tied candidates get the harmonic mean of their ranks, which preserves mean reciprocal rank.
        """
        ranks = []
        for spoken, heard in pairs:
            scores = score_candidates(spoken).round(9)
            eligible_scores = scores[self._homophone_ids != self._get_homophone_id(spoken)]
            heard_score = scores[self.word_indices[heard]]
            first_rank = np.sum(eligible_scores > heard_score) + 1
            tied_ranks = first_rank + np.arange(max(np.sum(eligible_scores == heard_score), 1))
            ranks.append(1 / np.mean(1 / tied_ranks))
        return np.array(ranks)

    def rank_with_channel(
        self, pairs: WordPairs, channel: Channel | str | None = None
    ) -> RanksByMethod:
        """Compute the ranks that the `nearest` and `misheard` commands give."""
        vocabulary = fc.Model(channel=channel).compile(self.candidates)
        queries = sorted({spoken for spoken, _ in pairs})
        return {
            "nearest": self._rank_results(pairs, vocabulary.nearest_each(queries, SEARCH_DEPTH)),
            "misheard": self._rank_results(pairs, misheard_each(vocabulary, queries, SEARCH_DEPTH)),
        }

    def build_indel_scorer(self) -> ScoreFunction:
        """Score by RapidFuzz's normalised Indel similarity of phone strings."""
        return self._build_rapidfuzz_scorer(Indel.normalized_similarity, sign=1)

    def build_levenshtein_scorer(self) -> ScoreFunction:
        return self._build_rapidfuzz_scorer(Levenshtein.distance, sign=-1)

    def build_phonetics_ipa_scorer(self) -> ScoreFunction:
        import phonetics

        texts = self._encode_pronunciations(IPA | {"g": "g"})

        def score_candidates(word: str) -> Floats:
            query = texts[self.word_indices[word]]
            return -np.array([phonetics.confusion(query, text) for text in texts])

        return score_candidates

    def build_panphon_scorer(self) -> ScoreFunction:
        """Score by panphon's weighted feature edit distance.

        Its own implementation would take hours, so this one is vectorised over the candidates, and
        is verified against panphon on one candidate for each query.
        """
        from panphon.distance import Distance

        panphon = Distance()
        texts = self._encode_pronunciations(PANPHON_SYMBOLS)
        segmented = [panphon.fm.ipa_segs(text) for text in texts]
        if list(map("".join, segmented)) != texts:
            raise SystemExit("panphon dropped a symbol")
        segments = sorted({segment for word in segmented for segment in word})
        vectors = [panphon.fm.word_to_vector_list(segment, numeric=True)[0] for segment in segments]
        substitution_costs = np.array(
            [[panphon.weighted_substitution_cost(a, b) for b in vectors] for a in vectors]
        )
        indel_cost = panphon.weighted_insertion_cost(vectors[0])
        lengths = np.array(list(map(len, segmented)))
        labels = np.zeros((lengths.max(), len(texts)), np.intp)  # [position, candidate]
        for index, word_segments in enumerate(segmented):
            labels[: len(word_segments), index] = list(map(segments.index, word_segments))
        prefix_costs = indel_cost * np.arange(len(labels) + 1)[:, None]

        def score_candidates(word: str) -> Floats:
            index, costs = self.word_indices[word], prefix_costs.repeat(len(texts), axis=1)
            for label in labels[: lengths[index], index]:
                substituted = costs[:-1] + substitution_costs[label][labels]
                costs[1:] = np.minimum(costs[1:] + indel_cost, substituted)
                costs[0] += indel_cost
                costs = np.minimum.accumulate(costs - prefix_costs) + prefix_costs  # insertions
            distances: Floats = costs[lengths, np.arange(len(texts))]
            probe_index = index * 31 % len(texts)
            expected = panphon.weighted_feature_edit_distance(texts[index], texts[probe_index])
            if not np.isclose(distances[probe_index], expected):
                raise SystemExit(f"the distance from {word!r} differs from panphon's")
            return -distances

        return score_candidates

    def _get_homophone_id(self, word: str) -> int:
        return int(self._homophone_ids[self.word_indices[word]])

    def _encode_pronunciations(self, symbols: dict[str, str]) -> list[str]:
        return ["".join(symbols[phone] for phone in phones) for phones in self._pronunciations]

    def _rank_results(self, pairs: WordPairs, results: Iterable[Rivals]) -> Floats:
        scores_by_query = {}
        for rivals in results:
            scores = scores_by_query[rivals.query] = np.full(len(self.candidates), -np.inf)
            for rival in rivals:
                scores[self.word_indices[rival.phrase]] = rival.log_score
        return self.compute_ranks(pairs, scores_by_query.__getitem__)

    def _build_rapidfuzz_scorer(self, metric: Callable[..., float], sign: int) -> ScoreFunction:
        characters = {phone: chr(ord("A") + index) for index, phone in enumerate(IPA)}
        texts = self._encode_pronunciations(characters)

        def score_candidates(word: str) -> Floats:
            query = texts[self.word_indices[word]]
            scores: Floats = cdist([query], texts, scorer=metric, dtype=np.float64)[0]
            return sign * scores

        return score_candidates


def build_comparison_table(model_ranks: RanksByMethod, peer_ranks: RanksByMethod) -> OutputTable:
    """Tabulate mean reciprocal rank, and its ratio to the best peer's with a 95% bootstrap CI."""
    best_peer = max((1 / ranks for ranks in peer_ranks.values()), key=np.mean)
    pair_count = len(best_peer)
    resamples = np.random.default_rng(0).integers(
        pair_count, size=(BOOTSTRAP_SAMPLE_COUNT, pair_count)
    )
    rows = []
    for method, ranks in (peer_ranks | model_ranks).items():
        reciprocals = 1 / ranks
        ratios = reciprocals[resamples].mean(1) / best_peer[resamples].mean(1)
        lower, upper = np.quantile(ratios, [0.025, 0.975])
        ratio = f"{reciprocals.mean() / best_peer.mean():.2f} ({lower:.2f} to {upper:.2f})"
        top_10_rate = f"{np.mean(ranks <= 10):.0%}"
        rows.append((method, reciprocals.mean(), np.median(ranks), top_10_rate, ratio))
    return OutputTable(
        ("method", "mean reciprocal rank", "median rank", "top 10", "to best peer"), rows
    )
