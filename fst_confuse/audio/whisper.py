"""Whisper: unconstrained transcription, and teacher-forced scoring of a phrase list."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio.cache import Cache
from fst_confuse.audio.engine import Engine, Heard
from fst_confuse.audio.hub import PretrainedModel
from fst_confuse.audio.orthography import list_spellings
from fst_confuse.audio.waveform import Samples
from fst_confuse.errors import InputError, LimitError
from fst_confuse.language import Language
from fst_confuse.lexicon import Lexicon

MAX_SECONDS = 30
# The output length limit exceeds any speaking rate. It only ends repetition loops.
MAX_TOKENS_PER_SECOND = 8
EXTRA_TOKENS = 8
SCORING_BATCH_SIZE = 128  # texts per decoder pass

_FINAL_PUNCTUATION = (".", "!", "?")
_WHISPER_LANGUAGE_CODES = {"cmn": "zh", "nb": "no"}  # only those that differ from `primary_code`


class WhisperEngine(Engine):
    def __init__(self, model: PretrainedModel, language: Language, cache: Cache) -> None:
        self.name, self._model, self._language, self._cache = model.name, model, language, cache
        code = language.primary_code
        self._language_code = _WHISPER_LANGUAGE_CODES.get(code, code)
        self._phrases: Sequence[str] = ()
        self._spellings: list[list[str]] = []  # of each phrase

    def hear(self, samples: Samples) -> Heard:
        if len(samples) > MAX_SECONDS * self.rate:
            raise LimitError(f"Whisper accepts at most {MAX_SECONDS} s; split it into utterances")
        key = ("whisper", self._model.version, self._language_code, self._spellings, samples)
        if not self._phrases:
            return Heard(self._cache.get_text(key, lambda: self._transcribe_samples(samples)))
        log_scores = self._cache.get_array(key, lambda: self._score_phrases(samples))
        return Heard.best_of(self._phrases, log_scores)

    def held_to(self, phrases: Sequence[str], lexicon: Lexicon) -> Engine:
        constrained = copy(self)
        constrained._phrases = phrases
        constrained._spellings = [list_spellings(phrase, self._language) for phrase in phrases]
        return constrained

    @cached_property
    def _network(self) -> Any:
        return self._model.load_network("AutoModelForSpeechSeq2Seq")

    @cached_property
    def _prompt_ids(self) -> list[int]:
        """The decoder prompt that selects the language and transcription without timestamps."""
        config = self._network.generation_config
        start_id, no_timestamps_id = config.decoder_start_token_id, config.no_timestamps_token_id
        if getattr(config, "is_multilingual", False):
            if language_id := config.lang_to_id.get(f"<|{self._language_code}|>"):
                return [start_id, language_id, config.task_to_id["transcribe"], no_timestamps_id]
        elif self._language.is_english:
            return [start_id, no_timestamps_id]
        raise InputError(f"{self.name} does not support {self._language}; choose another model")

    def _extract_features(self, samples: Samples) -> Any:
        """Return log-mel features padded to 30 s. A shorter window causes repetition loops."""
        normalized = samples * (0.5 / np.abs(samples).max())
        extractor = self._model.processor.feature_extractor
        return extractor(normalized, sampling_rate=self.rate, return_tensors="pt").input_features

    def _transcribe_samples(self, samples: Samples) -> str:
        is_multilingual = len(self._prompt_ids) > 2
        options = {"language": self._language_code, "task": "transcribe"} if is_multilingual else {}
        max_tokens = EXTRA_TOKENS + MAX_TOKENS_PER_SECOND * len(samples) // self.rate
        features = self._extract_features(samples)
        token_ids = self._network.generate(features, max_new_tokens=max_tokens, **options)[0]
        return str(self._model.processor.decode(token_ids, skip_special_tokens=True)).strip()

    def _score_phrases(self, samples: Samples) -> NDArray[np.float64]:
        """Return the log probability of each phrase, summed over its spellings."""
        tokenizer = self._model.processor.tokenizer
        encoder_output = self._network.model.encoder(self._extract_features(samples))
        texts = sorted({text for spellings in self._spellings for text in spellings})
        log_scores: dict[str, float] = {}
        for start in range(0, len(texts), SCORING_BATCH_SIZE):
            batch = texts[start : start + SCORING_BATCH_SIZE]
            sequences = [tokenizer.encode(f" {text}", add_special_tokens=False) for text in batch]
            batch_scores = self._score_token_sequences(encoder_output, sequences)
            log_scores.update(zip(batch, batch_scores, strict=True))
        return np.array(
            [
                np.logaddexp.reduce([log_scores[text] for text in spellings])
                for spellings in self._spellings
            ]
        )

    def _score_token_sequences(
        self, encoder_output: Any, sequences: list[list[int]]
    ) -> list[float]:
        """Return the log probability of each sequence followed by final punctuation or EOS.

        The sequences' prefix trie is decoded in one pass, with an attention mask that restricts
        each node to itself and its ancestors.
        """
        import torch

        tokenizer, prompt_length = self._model.processor.tokenizer, len(self._prompt_ids)
        node_ids: dict[tuple[int, ...], int] = {}  # by prefix
        paths = []
        for sequence in sequences:
            tokens = (*self._prompt_ids, *sequence)
            prefixes = (tokens[: i + 1] for i in range(len(tokens)))
            paths.append([node_ids.setdefault(prefix, len(node_ids)) for prefix in prefixes])
        mask = np.full((len(node_ids), len(node_ids)), -np.inf, np.float32)
        for path in paths:
            for depth, node in enumerate(path):
                mask[node, path[: depth + 1]] = 0
        hidden_states = self._network.model.decoder(
            input_ids=torch.tensor([[prefix[-1] for prefix in node_ids]]),
            position_ids=torch.tensor([[len(prefix) - 1 for prefix in node_ids]]),
            attention_mask=torch.from_numpy(mask)[None, None],
            encoder_hidden_states=encoder_output.last_hidden_state,
            use_cache=False,
        ).last_hidden_state[0]
        next_token_scores = self._network.proj_out(hidden_states).log_softmax(-1).numpy()
        end_ids = [*tokenizer.convert_tokens_to_ids(_FINAL_PUNCTUATION), tokenizer.eos_token_id]
        return [
            float(next_token_scores[path[prompt_length - 1 : -1], sequence].sum())
            + float(np.logaddexp.reduce(next_token_scores[path[-1], end_ids]))
            for path, sequence in zip(paths, sequences, strict=True)
        ]
