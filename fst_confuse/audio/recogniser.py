"""A whole-word DTW template recogniser for isolated words, connected words or a grammar."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.audio import features
from fst_confuse.audio.dtw import Costs, Indices, TemplateGraph, decode_graph
from fst_confuse.audio.endpoints import find_speech_span
from fst_confuse.audio.engine import Engine, Heard, build_phrase_arcs
from fst_confuse.audio.features import AcousticFeatures, Frames
from fst_confuse.audio.recordings import normalize_words
from fst_confuse.audio.waveform import Samples
from fst_confuse.errors import InputError, LimitError, SourceLocation
from fst_confuse.files import Source, load_arrays, save_arrays
from fst_confuse.lexicon import Lexicon

if TYPE_CHECKING:
    from fst_confuse.grammar import Grammar

STORED_KIND, STORED_VERSION = "template recogniser", 1
MAX_GRAPH_FRAMES = 5_000_000
MAX_COST_MATRIX_SIZE = 250_000_000  # input frames times template frames

MARGIN_FRAMES = 15  # decoded beyond the endpoints, to include weak consonants
# A recording whose last frame is within this of its peak level is truncated. It is extended by
# zero-cost frames, which match the missing end of any template.
TRUNCATION_DB = 12.0
TRUNCATION_PADDING_FRAMES = 12


class Recognition(NamedTuple):
    """The best word sequence, and its mean distance per frame in units of `Recogniser.spread`."""

    text: str
    distance: float


class Syntax(NamedTuple):
    """A decoding graph, and the word of each of its arcs ("" for silence)."""

    graph: TemplateGraph
    arc_words: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Recogniser:
    """Word templates, as returned by `train`. The field names are the keys of the stored file.

    Attributes:
        kind: The feature kind.
        labels: The word or phrase of each template.
        spread: The distance that counts as one nat: the mean distance between training frames
            50 ms apart, which can be estimated from a single recording.
        bounds: Offsets: template i is `references[bounds[i]:bounds[i + 1]]`.
        references: The concatenated frames of all templates.
        silences: Background frames, before `transform`.
        transform: The LDA projection for IMELDA, and otherwise the identity.
    """

    kind: str
    labels: tuple[str, ...]
    spread: float
    bounds: Indices
    references: Frames
    silences: Frames
    transform: Frames

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The distinct labels."""
        return tuple(dict.fromkeys(self.labels))

    def recognise(self, samples: Samples, syntax: Syntax | None = None) -> Recognition:
        """Decode samples at 8 kHz under `syntax`, or by default as one word.

        The text is empty if the recording is too short for any path of the syntax.
        """
        graph, arc_words = syntax or self._isolated_word_syntax
        extracted = features.extract_features(samples, self.kind)
        frames, silence_costs = self.prepare_frames(extracted)
        if len(frames) * len(self.references) > MAX_COST_MATRIX_SIZE:
            raise LimitError("it is too long for so many templates; split it into utterances")
        is_truncated = extracted.levels[-1] > -TRUNCATION_DB
        padding = TRUNCATION_PADDING_FRAMES if is_truncated else 0
        costs = np.zeros((len(frames) + padding, len(self.references) + 1), np.float32)
        costs[: len(frames), :-1] = features.compute_distances(frames, self.references, self.kind)
        costs[: len(frames), -1] = silence_costs
        total, path = decode_graph(costs, graph)
        words = []
        is_speech = np.zeros(len(frames), bool)
        for arc, start, end in path.tolist():
            if arc_words[arc]:
                words.append(arc_words[arc])
                is_speech[start:end] = True
        if not words:
            return Recognition("", math.inf)
        # Only the acoustic cost of the words counts towards the distance.
        total -= float(silence_costs[~is_speech].sum() + graph.arc_cost[path[:, 0]].sum())
        total -= graph.final_cost[graph.target[path[-1, 0]]]
        return Recognition(" ".join(words), float(total / max(is_speech.sum(), 1) / self.spread))

    def prepare_frames(self, extracted: AcousticFeatures) -> tuple[Frames, Costs]:
        """Return the endpointed, transformed frames, and the distance of each from silence."""
        start, end = find_speech_span(extracted.levels)
        speech = slice(max(start - MARGIN_FRAMES, 0), end + MARGIN_FRAMES)
        frames = extracted.frames[speech] @ self.transform
        silences = np.vstack([self.silences, extracted.background]) @ self.transform
        references = features.convert_to_references(silences, self.kind)
        return frames, features.compute_distances(frames, references, self.kind).min(axis=1)

    def build_loop_syntax(self, length: int | None = None) -> Syntax:
        """Return a syntax of any `length` words, or of one or more words if `length` is None."""
        transitions = [(0, 1), (1, 1)] if length is None else [(i, i + 1) for i in range(length)]
        weight = -math.log(len(self.words))
        arcs = [
            (source, target, word, weight) for source, target in transitions for word in self.words
        ]
        final_state = transitions[-1][1]
        return self._build_syntax(arcs, [-math.inf] * final_state + [0.0])

    def build_list_syntax(self, phrases: Sequence[str]) -> Syntax:
        """Return a syntax of `phrases`. Each needs a template, or one for each of its words."""
        arcs = build_phrase_arcs(
            [phrase] if phrase in self.words else phrase.split() for phrase in phrases
        )
        for _, _, word in arcs:
            self._require_template(word)
        final_weights = [-math.inf] * (1 + max(max(source, target) for source, target, _ in arcs))
        final_weights[1] = 0.0
        return self._build_syntax([(*arc, 0.0) for arc in arcs], final_weights)

    def build_grammar_syntax(self, grammar: "Grammar") -> Syntax:
        """Return a syntax of a grammar's phrases and priors. Each word needs a template."""
        words = [" ".join(normalize_words(word)) for word in grammar.words]
        for original, word in zip(grammar.words, words, strict=True):
            self._require_template(word, grammar.locate_word(original))
        arcs = [
            (source, target, words[label - 1], weight)
            for source, state in enumerate(grammar.states)
            for label, (target, weight) in state.arcs.items()
        ]
        return self._build_syntax(arcs, [state.final for state in grammar.states])

    def _require_template(self, word: str, location: SourceLocation | None = None) -> None:
        if word not in self.words:
            message = f"the recogniser has no template for '{word}'; train it on that word"
            raise InputError(message, location)

    @cached_property
    def _isolated_word_syntax(self) -> Syntax:
        return self.build_loop_syntax(1)

    def _build_syntax(
        self, word_arcs: Sequence[tuple[int, int, str, float]], final_weights: list[float]
    ) -> Syntax:
        """Expand each word arc to one arc per template, and add a silence loop to each state.

        Args:
            word_arcs: (source, target, word, log probability).
            final_weights: The final log probability of each state.
        """
        spans = defaultdict(list)
        for index, label in enumerate(self.labels):
            spans[label].append(self.bounds[index : index + 2].tolist())
        frame_counts = {label: int(np.diff(spans[label]).sum()) for label in spans}
        if sum(frame_counts[word] for _, _, word, _ in word_arcs) > MAX_GRAPH_FRAMES:
            raise LimitError(
                f"the syntax needs over {MAX_GRAPH_FRAMES:,} template frames; "
                "allow shorter phrases, or train fewer templates"
            )
        silence = len(self.references)  # the last column of the cost matrix
        arcs = [
            (state, state, silence, silence + 1, 0.0, "") for state in range(len(final_weights))
        ]
        for source, target, word, weight in word_arcs:
            arcs += [(source, target, start, end, weight, word) for start, end in spans[word]]
        sources, targets, starts, ends, weights, arc_words = zip(*arcs, strict=True)
        graph = TemplateGraph(
            source=np.array(sources, np.int64),
            target=np.array(targets, np.int64),
            template_start=np.array(starts, np.int64),
            template_end=np.array(ends, np.int64),
            arc_cost=-self.spread * np.array(weights),
            final_cost=-self.spread * np.array(final_weights),
        )
        return Syntax(graph, arc_words)

    def save(self, target: Source) -> None:
        """Write a versioned .npz file, with no pickled objects."""
        header = {"kind": self.kind, "labels": self.labels, "spread": self.spread}
        names = ("bounds", "references", "silences", "transform")
        arrays = {name: getattr(self, name) for name in names}
        save_arrays(target, STORED_KIND, STORED_VERSION, header, arrays)

    @classmethod
    def load(cls, source: Source) -> "Recogniser":
        """Read a file written by `save`."""
        header, arrays = load_arrays(source, STORED_KIND, STORED_VERSION)
        return cls(header["kind"], tuple(header["labels"]), header["spread"], **arrays)


@dataclass(eq=False)
class TemplateEngine(Engine):
    """Adapts a `Recogniser` and a syntax to the `Engine` interface."""

    recogniser: Recogniser
    syntax: Syntax | None = None
    name: str = "templates"
    rate: int = features.SAMPLE_RATE

    def hear(self, samples: Samples) -> Heard:
        text, distance = self.recogniser.recognise(samples, self.syntax)
        return Heard(text, distance=distance)

    def held_to(self, phrases: Sequence[str], lexicon: Lexicon) -> Engine:
        return replace(self, syntax=self.recogniser.build_list_syntax(phrases))
