"""Score call-signs acoustically. Each is one phone lattice of all its verbalizations."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from fst_confuse.callsigns import verbalization
from fst_confuse.callsigns.parsing import CallSign
from fst_confuse.callsigns.telephony import Telephony, get_built_in_telephony
from fst_confuse.callsigns.verbalization import CHARACTERS, Phraseology
from fst_confuse.errors import ConfuseError
from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices, build_union_arcs, sizes_to_offsets
from fst_confuse.language.english import numbers
from fst_confuse.lexicon import Word
from fst_confuse.lexicon.word import combine_verbalizations
from fst_confuse.model import Model
from fst_confuse.phones import BOUNDARY, VOWELS, PhoneSequence
from fst_confuse.phrases.compiler import PhraseCompiler
from fst_confuse.progress import track_progress
from fst_confuse.scoring.phone_lattices import PhoneLattices

SCORE = "bhattacharyya"

_RADIO_PRONUNCIATIONS = {"fower": "{f ow1 er0}", "niner": "{n ay1 n er0}"}
_REFERENCE_PAIR_COUNT = 500  # sampled for the default threshold
_PAIRS_PER_BATCH = 20_000
_BLOCK_ROWS = 32  # the number of rows that the kernel scores at once
_MATRIX_SPEEDUP = 12  # the cost of scoring a listed pair, relative to a matrix cell
_MIN_MATRIX_PAIRS = 100  # fewer do not amortise preparing the matrix's columns


class CallSignScorer:
    """Compiles and scores call-signs, for one model, telephony table and phraseology."""

    def __init__(self, model: Model, telephony: Telephony, phraseology: Phraseology) -> None:
        self.components, self.telephony, self.phraseology = model.components, telephony, phraseology
        number_words = chain.from_iterable(
            map(numbers.verbalize_cardinal, (*range(20), *range(20, 101, 10), 1000))
        )
        texts = dict.fromkeys(
            (*number_words, *verbalization.spell_out(CHARACTERS), "double", "triple")
        )
        self._word_ids = {text: index for index, text in enumerate(texts)}
        self._compiler = self.components.create_compiler([self._build_word(text) for text in texts])
        self._operator_words: dict[str, Word] = {}

    def build_lattices(self, callsigns: Sequence[CallSign]) -> PhoneLattices:
        """Build one phone lattice per call-sign: its operator, then a union of verbalizations.

        The lattices are valid operands for the Bhattacharyya score only.
        """
        by_prefix = {
            callsign.prefix: callsign
            for callsign in callsigns
            if callsign.kind == "airline" and callsign.prefix
        }
        operator_words = [self._get_operator_word(callsign) for callsign in by_prefix.values()]
        prefix_ids = {prefix: index for index, prefix in enumerate(by_prefix)}
        # [call-sign], the index of its operator in `operator_words`, as a list of length 0 or 1.
        operator_ids = [
            [prefix_ids[s.prefix]] if s.kind == "airline" and s.prefix else [] for s in callsigns
        ]
        identifier_variants = [
            verbalization.verbalize_identifier(callsign, self.phraseology) for callsign in callsigns
        ]
        if self.components.rules:
            return self._build_lattices_with_rules(
                operator_words, operator_ids, identifier_variants
            )
        sequences = [sequence for variants in identifier_variants for sequence in variants]
        labels = [self._word_ids[word] for sequence in sequences for word in sequence]
        sequence_lattices = self._compiler.word_lattices.channel_input.concatenate_groups(
            labels, list(map(len, sequences))
        )
        probabilities = [
            probability for variants in identifier_variants for probability in variants.values()
        ]
        batches = [
            _build_unions(
                sequence_lattices,
                np.array(list(map(len, identifier_variants))),
                np.array(probabilities),
            )
        ]
        if operator_words:
            batches.append(
                self.components.create_compiler(operator_words).word_lattices.channel_input
            )
        # The stacked batch holds the identifiers' lattices, followed by the operators'.
        groups = [
            [len(callsigns) + operator_id for operator_id in ids] + [index]
            for index, ids in enumerate(operator_ids)
        ]
        lattices = AcceptorBatch.stack(batches).concatenate_groups(
            list(chain(*groups)), list(map(len, groups))
        )
        return PhoneLattices(self.components.channel, lattices, lattices)

    def compute_matrix(self, rows: Sequence[CallSign], columns: Sequence[CallSign]) -> Floats:
        """Return the [row, column] matrix of scores."""
        return (
            self.build_lattices(columns)
            .build_scorer(SCORE)
            .compute_matrix(self.build_lattices(rows).get_row_operand(SCORE), workers=1)
        )

    def find_guessed_names(self, callsigns: Sequence[CallSign]) -> tuple[str, ...]:
        """Return the operator names whose pronunciations were predicted by G2P."""
        operator_words = (
            self._get_operator_word(callsign)
            for callsign in callsigns
            if callsign.kind == "airline" and callsign.prefix
        )
        return tuple(sorted({name.text for name in operator_words if name.guessed}))

    @cached_property
    def default_threshold(self) -> float:
        """The median score of two flights of one operator whose numbers differ in one digit.

        Such a pair is commonly accepted as similar. It shares its operator and most of its words,
        so shared words raise its score at least as much as that of any pair compared with it.
        """
        rng, callsigns = random.Random(0), []
        operators = sorted(get_built_in_telephony().major_designators)
        for _ in range(_REFERENCE_PAIR_COUNT):
            operator = rng.choice(operators)
            number = str(rng.randrange(100, rng.choice((1000, 10_000))))
            index = rng.randrange(len(number))
            digits = "123456789" if index == 0 else "0123456789"
            digit = rng.choice([other for other in digits if other != number[index]])
            callsigns += [
                CallSign(operator, number),
                CallSign(operator, number[:index] + digit + number[index + 1 :]),
            ]
        scores = score_pairs(
            self.build_lattices(callsigns), np.arange(len(callsigns)).reshape(-1, 2)
        )
        return float(f"{np.median(scores):.2g}")

    @cached_property
    def character_scores(self) -> Floats:
        """The matrix of scores between the spoken `CHARACTERS`."""
        characters = [CallSign("", character, "other") for character in CHARACTERS]
        return self.compute_matrix(characters, characters)

    def _build_word(self, text: str) -> Word:
        """Build a word whose pronunciations include its radio variant, as "niner" for "nine"."""
        weights: dict[PhoneSequence, float] = {}
        for variant, probability in verbalization.get_word_variants(text).items():
            word = self.components.lexicon.word(_RADIO_PRONUNCIATIONS.get(variant, variant))
            for pronunciation, weight in zip(word.forms, word.weights, strict=True):
                weights[pronunciation] = weights.get(pronunciation, 0) + probability * weight
        return Word.from_weights(text, weights, "call-signs")

    def _get_operator_word(self, callsign: CallSign) -> Word:
        """Return the operator's name as one word, with a full and a clipped pronunciation."""
        if callsign.prefix not in self._operator_words:
            text = " ".join(verbalization.verbalize_operator(callsign, self.telephony))
            operator = self.telephony.operators.get(callsign.prefix)
            lexicon = self.components.lexicon
            try:
                tokens = lexicon.split(
                    f"{{{operator.phones}}}" if operator and operator.phones else text
                )
                name = combine_verbalizations(
                    text, [[word.keep_first_pronunciation() for word in lexicon.words(tokens)]]
                )
            except ConfuseError as error:
                raise type(error)(error.message, operator.location if operator else None) from None
            full = name.forms[0]
            if (clipped := _get_last_syllable(full)) != full:
                probability = verbalization.CLIPPING_PROBABILITY
                name = replace(name, forms=(full, clipped), weights=(1 - probability, probability))
            self._operator_words[callsign.prefix] = name
        return self._operator_words[callsign.prefix]

    def _build_lattices_with_rules(
        self,
        operator_words: list[Word],
        operator_ids: list[list[int]],
        identifier_variants: list[dict[verbalization.Words, float]],
    ) -> PhoneLattices:
        """Compose each whole call-sign with the rules, which can apply across word boundaries."""
        first_operator_id, phrases = len(self._word_ids), []
        for ids, variants in zip(operator_ids, identifier_variants, strict=True):
            name = [first_operator_id + index for index in ids]
            sequences = [
                name + [self._word_ids[word] for word in sequence] for sequence in variants
            ]
            phrases.append(build_union_arcs(sequences, list(variants.values())))
        words = AcceptorBatch.from_arcs(phrases)
        compiler = PhraseCompiler(self.components, [*self._compiler.words, *operator_words])
        return compiler.compile_acceptors([words.to_fst(phrase) for phrase in range(words.size)])


@lru_cache(maxsize=8)
def get_scorer(
    model: Model | None, telephony: Telephony, phraseology: Phraseology
) -> CallSignScorer:
    """Return a cached scorer. A `model` of None is the default model."""
    return CallSignScorer(model or Model(), telephony, phraseology)


def score_pairs(
    lattices: PhoneLattices, pairs: Indices, columns: PhoneLattices | None = None
) -> Floats:
    """Score [pair, 2] indices into `lattices`. The second index is into `columns`, if given."""
    batches = np.array_split(pairs, len(pairs) // _PAIRS_PER_BATCH + 1)
    log_scores = [
        lattices.compute_log_scores(columns or lattices, batch)
        for batch in track_progress(batches, "scoring", len(batches))
    ]
    return np.exp(np.concatenate(log_scores))


def score_pairs_approximately(
    lattices: PhoneLattices, pairs: Indices, columns: PhoneLattices | None = None
) -> Floats:
    """Like `score_pairs`, but faster, and accurate to about four digits.

    Flights at one time and location overlap the same flights, so after reordering most pairs lie
    in a few dense blocks. Those are scored as matrices, and the rest pair by pair.
    """
    if len(pairs) < _MIN_MATRIX_PAIRS:
        return score_pairs(lattices, pairs, columns)
    ranks = _rank_vertices(pairs + np.array([0, lattices.size if columns else 0]))
    if columns is None:  # the score is symmetric, so half of each block will do
        pairs = np.where((ranks[pairs[:, 0]] > ranks[pairs[:, 1]])[:, None], pairs[:, ::-1], pairs)
    rows, columns = lattices.get_row_operand(SCORE), columns or lattices
    columns.get_row_operand(SCORE)  # cached here, so that every block reuses it
    block = np.unique(ranks[pairs[:, 0]], return_inverse=True)[1] // _BLOCK_ROWS
    blocks = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
    scores = np.full(len(pairs), np.nan)
    for members in track_progress(blocks, "scoring", len(blocks)):
        (row_ids, row), (column_ids, column) = (
            np.unique(side, return_inverse=True) for side in pairs[members].T
        )
        if len(members) >= max(_BLOCK_ROWS * len(column_ids) // _MATRIX_SPEEDUP, _MIN_MATRIX_PAIRS):
            matrix = (
                columns.take(column_ids)
                .build_scorer(SCORE)
                .compute_matrix(rows.take(row_ids), workers=1)
            )
            scores[members] = matrix[row, column]
    is_unscored = np.isnan(scores)
    scores[is_unscored] = score_pairs(lattices, pairs[is_unscored], columns)
    return scores


def _rank_vertices(edges: Indices) -> Indices:
    """Return each vertex's rank in the bandwidth-reducing reverse Cuthill-McKee order."""
    from scipy import sparse
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    size = edges.max() + 1
    graph = sparse.csr_array((np.ones(len(edges), np.bool_), edges.T), (size, size))
    return np.argsort(reverse_cuthill_mckee(graph))


def _get_last_syllable(pronunciation: PhoneSequence) -> PhoneSequence:
    """Return the phones from the last vowel on, with the consonant before it if there is one."""
    vowels = [
        index for index, phone in enumerate(pronunciation) if re.sub(r"\d", "", phone) in VOWELS
    ]
    if len(vowels) < 2:
        return pronunciation
    start = vowels[-1]
    if start - 1 != vowels[-2] and pronunciation[start - 1] != BOUNDARY:
        start -= 1
    return pronunciation[start:]


def _build_unions(acceptors: AcceptorBatch, sizes: Indices, probabilities: Floats) -> AcceptorBatch:
    """Build the weighted union of each group of consecutive acceptors.

    The members of a group share their start and final states, and keep their inner states.

    Args:
        sizes: [group], the number of acceptors in each group.
        probabilities: [acceptor], multiplied into the arcs that leave its start state.
    """
    group_offsets, finals = sizes_to_offsets(sizes), acceptors.final_states
    inner_offsets = sizes_to_offsets(finals - 1)
    arc_acceptor = np.repeat(np.arange(acceptors.size), acceptors.arc_counts)
    arc_group = np.repeat(np.arange(len(sizes)), sizes)[arc_acceptor]
    shift = inner_offsets[arc_acceptor] - inner_offsets[group_offsets[arc_group]]
    union_final = np.diff(inner_offsets[group_offsets])[arc_group] + 1
    leaves_start = acceptors.source == 0
    source = np.where(leaves_start, 0, acceptors.source + shift).astype(np.int32)
    target = np.where(
        acceptors.target == finals[arc_acceptor], union_final, acceptors.target + shift
    ).astype(np.int32)
    weight = np.where(
        leaves_start, acceptors.weight * probabilities[arc_acceptor], acceptors.weight
    ).astype(np.float32)
    order = np.lexsort((target, arc_group))
    return AcceptorBatch(
        acceptors.offsets[group_offsets],
        source[order],
        target[order],
        acceptors.label[order],
        weight[order],
    )
