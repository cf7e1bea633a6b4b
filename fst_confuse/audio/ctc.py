"""CTC recognisers such as wav2vec2: greedy decoding, and the forward score of given phrases."""

import json
import unicodedata
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio.cache import Cache
from fst_confuse.audio.engine import Engine, Heard
from fst_confuse.audio.hub import PretrainedModel
from fst_confuse.audio.waveform import Samples
from fst_confuse.errors import InputError
from fst_confuse.lexicon import Lexicon


class CtcEngine(Engine):
    """A CTC model. Its frame posteriors are cached, and do not depend on the phrase list."""

    def __init__(self, model: PretrainedModel, cache: Cache) -> None:
        self.name, self._model, self._cache = model.name, model, cache
        metadata = json.loads(cache.get_text(("symbols", model.version), self._read_metadata))
        self.rate, self._blank = metadata["rate"], metadata["blank"]
        self._symbols: list[str] = metadata["symbols"]
        self._phrases: Sequence[str] = ()
        self._label_sequences: list[list[int]] = []

    def hear(self, samples: Samples) -> Heard:
        key = ("frames", self._model.version, samples)
        cached = self._cache.get_array(key, lambda: self._compute_log_posteriors(samples))
        log_posteriors = cached.astype(np.float64)
        if self._phrases:
            log_scores = compute_ctc_log_scores(log_posteriors, self._label_sequences, self._blank)
            return Heard.best_of(self._phrases, log_scores)
        best_path = log_posteriors.argmax(axis=1)
        labels = best_path[np.diff(best_path, prepend=-1) != 0]  # collapse repeats
        return Heard(" ".join("".join(self._symbols[label] for label in labels).split()))

    def held_to(self, phrases: Sequence[str], lexicon: Lexicon) -> Engine | None:
        if max(map(len, self._symbols)) > 1:  # with word pieces, a phrase has many tokenisations
            return None
        symbol_to_label = {symbol: label for label, symbol in enumerate(self._symbols)}
        constrained = copy(self)
        constrained._phrases = phrases
        constrained._label_sequences = [self._encode_text(p, symbol_to_label) for p in phrases]
        return constrained

    def _encode_text(self, text: str, symbol_to_label: dict[str, int]) -> list[int]:
        """Return labels, dropping the diacritics and punctuation that the model lacks."""
        labels = []
        for character in text.replace("-", " ") + " ":  # the model ends each word with a space
            symbol = character
            if symbol not in symbol_to_label:
                symbol = unicodedata.normalize("NFD", character)[0]
            if symbol in symbol_to_label:
                labels.append(symbol_to_label[symbol])
            elif symbol.isalnum():
                raise InputError(
                    f"{self.name} has no output symbol for '{character}' in '{text}'; "
                    "choose a recogniser for that language"
                )
        return labels

    def _read_metadata(self) -> str:
        """Return the sample rate, the blank label and each label's text, as JSON."""
        processor = self._model.processor
        tokenizer = processor.tokenizer
        special = dict.fromkeys(tokenizer.all_special_tokens, "")
        special[getattr(tokenizer, "word_delimiter_token", "|")] = " "
        tokens = tokenizer.convert_ids_to_tokens(range(self._model.config["vocab_size"]))
        symbols = [special.get(token, token or "").lower().replace("▁", " ") for token in tokens]
        rate = processor.feature_extractor.sampling_rate
        return json.dumps({"rate": rate, "blank": tokenizer.pad_token_id, "symbols": symbols})

    @cached_property
    def _network(self) -> Any:
        return self._model.load_network("AutoModelForCTC")

    def _compute_log_posteriors(self, samples: Samples) -> NDArray[np.float32]:
        extractor = self._model.processor.feature_extractor
        inputs = extractor(samples, sampling_rate=self.rate, return_tensors="pt")
        return np.asarray(self._network(**inputs).logits[0].log_softmax(-1))


def compute_ctc_log_scores(
    log_posteriors: NDArray[np.float64], label_sequences: Sequence[Sequence[int]], blank: int
) -> NDArray[np.float64]:
    """Return the log probability of each label sequence, by the CTC forward algorithm.

    Args:
        log_posteriors: [frame, label].
        label_sequences: Non-empty sequences, without blanks.
        blank: The blank label.
    """
    lengths = np.array([len(labels) for labels in label_sequences])
    state_labels = np.full((len(label_sequences), 2 * lengths.max() + 1), blank)
    for row, labels in zip(state_labels, label_sequences, strict=True):
        row[1 : 2 * len(labels) : 2] = labels
    # The blank between two labels may be skipped unless they are equal.
    log_skip = np.where(state_labels[:, 3::2] != state_labels[:, 1:-2:2], 0, -np.inf)
    forward = np.full(state_labels.shape, -np.inf)
    forward[:, 0] = 0
    for frame in log_posteriors:
        via_skip = forward[:, 1:-2:2] + log_skip
        forward[:, 1:] = np.logaddexp(forward[:, 1:], forward[:, :-1])
        forward[:, 3::2] = np.logaddexp(forward[:, 3::2], via_skip)
        forward += frame[state_labels]
    rows = np.arange(len(label_sequences))
    return np.asarray(np.logaddexp(forward[rows, 2 * lengths], forward[rows, 2 * lengths - 1]))
