"""pocketsphinx with its bundled US English model: word and phone decoding, and HMM state costs."""

import math
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio.cache import Cache, hash_key
from fst_confuse.audio.engine import Engine, Heard, build_phrase_arcs
from fst_confuse.audio.waveform import Samples, encode_pcm
from fst_confuse.errors import InputError, import_extra
from fst_confuse.lexicon import Lexicon
from fst_confuse.phones import BOUNDARY, ENGLISH_PHONES, Alphabet, PhoneSequence

SAMPLE_RATE = 16_000
SILENCE = "sil"
STATES_PER_PHONE = 3
# Replacements for the phones that the acoustic model lacks.
NEAREST_PHONE = {"ax": "ah", "oh": "aa", "ia": "ih", "ea": "eh", "ua": "uh"}

_HOP_SIZE = 160
_NATS_PER_SCORE_UNIT = 1024 * math.log(1.0001)  # logarithms to base 1.0001, shifted by 10 bits
_PHONE_RECORD = np.dtype([("states", "<i4"), ("transitions", "<i4"), ("context", "u1", 4)])
_WORD_INITIAL, _WORD_FINAL = 1, 2  # bit flags of a triphone's word position


def convert_phones(symbols: Iterable[str], alphabet: Alphabet) -> PhoneSequence:
    """Convert to the acoustic model's phone set, removing stress and word boundaries."""
    phones = (alphabet.base_phones[symbol] for symbol in symbols if symbol != BOUNDARY)
    return tuple(NEAREST_PHONE.get(phone, phone) for phone in phones)


def create_decoder(**config: Any) -> Any:
    """Return a `pocketsphinx.Decoder` with no language model."""
    pocketsphinx = import_extra("pocketsphinx", "audio")
    return pocketsphinx.Decoder(lm=None, loglevel="FATAL", **config)


def decode_utterance(decoder: Any, samples: Samples) -> list[str]:
    """Return the tokens of the best hypothesis, after resetting the feature normalisation."""
    decoder.reinit_feat()
    decoder.start_utt()
    decoder.process_raw(encode_pcm(samples).tobytes(), full_utt=True)
    decoder.end_utt()
    hypothesis = decoder.hyp()
    return hypothesis.hypstr.lower().split() if hypothesis else []


def _create_phone_loop_decoder(**config: Any) -> Any:
    decoder = create_decoder(dict=None, **config)
    decoder.add_allphone_file("phones")
    decoder.activate_search("phones")
    return decoder


class PhoneLoopEngine(Engine):
    """A phone recogniser with no lexicon or language model. Its output omits silence and noise."""

    name = "pocketsphinx's phone loop"

    def __init__(self) -> None:
        self._decoder = _create_phone_loop_decoder(
            allphone_ci=False, pip=0.1, beam=1e-20, pbeam=1e-10
        )

    def hear(self, samples: Samples) -> Heard:
        tokens = decode_utterance(self._decoder, samples)
        return Heard(" ".join(token for token in tokens if token in ENGLISH_PHONES))


class SphinxEngine(Engine):
    """A word recogniser that uses the bundled language model, or a grammar of `phrases` if given.

    `dictionary` maps each word of `phrases` to its pronunciations, such as "S IH K S".
    """

    name = "pocketsphinx"

    def __init__(
        self,
        cache: Cache,
        phrases: Sequence[str] = (),
        dictionary: dict[str, list[str]] | None = None,
    ) -> None:
        import_extra("pocketsphinx", "audio")
        self._cache, self._phrases, self._dictionary = cache, phrases, dictionary or {}
        self._config_hash = hash_key((self.name, version("pocketsphinx"), phrases, dictionary))

    def hear(self, samples: Samples) -> Heard:
        text = self._cache.get_text(
            (self._config_hash, samples), lambda: " ".join(decode_utterance(self._decoder, samples))
        )
        # If no path reaches the grammar's final state, pocketsphinx returns a phrase's prefix.
        if self._phrases and text not in self._phrases:
            return Heard("")
        return Heard(text)

    def held_to(self, phrases: Sequence[str], lexicon: Lexicon) -> Engine:
        if not lexicon.language.is_english:
            raise InputError("pocketsphinx supports only English; choose another recogniser")
        dictionary = {
            word: [
                " ".join(convert_phones(pronunciation, lexicon.alphabet)).upper()
                for pronunciation in lexicon.word(word).forms
            ]
            for word in dict.fromkeys(word for phrase in phrases for word in phrase.split())
        }
        return SphinxEngine(self._cache, phrases, dictionary)

    @cached_property
    def _decoder(self) -> Any:
        if not self._phrases:
            return import_extra("pocketsphinx", "audio").Decoder(loglevel="FATAL")
        decoder = create_decoder(dict=None, bestpath=False)
        for word, pronunciations in self._dictionary.items():
            for number, phones in enumerate(pronunciations, 1):
                decoder.add_word(f"{word}({number})" if number > 1 else word, phones, update=False)
        arcs = [
            (source, target, 1.0, word)
            for source, target, word in build_phrase_arcs(map(str.split, self._phrases))
        ]
        decoder.add_fsg("phrases", decoder.create_fsg("phrases", 0, 1, arcs))
        decoder.activate_search("phrases")
        return decoder


class AcousticModel:
    """Computes the cost of every tied HMM state (senone) in every frame, for reuse in alignments.

    Attributes:
        phones: The model's phone set. A phone id is an index in it.
        monophone_states: [phone, 3]: the states of each context-independent phone.
    """

    def __init__(self) -> None:
        self._log_directory = tempfile.TemporaryDirectory()
        self._decoder = _create_phone_loop_decoder(
            compallsen=True, senlogdir=self._log_directory.name, topn=16
        )
        self._parse_model_definition(Path(self._decoder.config["mdef"]).read_bytes())

    def _parse_model_definition(self, content: bytes) -> None:
        """Parse the triphone table of a binary mdef file, whose header documents its layout."""
        offset = 12 + int.from_bytes(content[8:12], "little")
        counts = np.frombuffer(content, "<i4", 10, offset).tolist()
        phone_count, record_count, self._state_count = counts[0], counts[1], counts[4]
        sequence_count, tree_node_count = counts[6], counts[8]
        offset += 40
        names = content[offset:].split(b"\0", phone_count)[:phone_count]
        offset += 4 * math.ceil(sum(len(name) + 1 for name in names) / 4) + 8 * tree_node_count
        records = np.frombuffer(content, _PHONE_RECORD, record_count, offset)
        offset += records.nbytes + 4
        sequences = np.frombuffer(content, "<u2", sequence_count * STATES_PER_PHONE, offset)
        self._states = sequences.reshape(-1, STATES_PER_PHONE)[records["states"]].astype(np.int64)
        self.phones = tuple(name.decode().lower() for name in names)
        self.monophone_states = self._states[:phone_count]

        # [word position, phone, left phone, right phone]. A missing triphone backs off to the same
        # triphone at another word position, and then to the monophone.
        self._record_index = np.tile(
            np.arange(phone_count)[:, None, None], (4, 1, phone_count, phone_count)
        )
        word_position, *triphone = records["context"][phone_count:].T
        for positions in (slice(None), word_position):
            self._record_index[(positions, *triphone)] = np.arange(phone_count, record_count)

    def get_triphone_states(self, phone_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Map [word, position] phone ids to [word, position, 3] states, in a silence context."""
        word_positions = np.zeros(phone_ids.shape[1], np.int64)
        word_positions[:1] += _WORD_INITIAL
        word_positions[-1:] += _WORD_FINAL
        silence = np.full((len(phone_ids), 1), self.phones.index(SILENCE))
        padded = np.hstack([silence, phone_ids, silence])
        records = self._record_index[word_positions, phone_ids, padded[:, :-2], padded[:, 2:]]
        return np.asarray(self._states[records])

    def compute_state_costs(self, clips: Sequence[Samples]) -> list[NDArray[np.float32]]:
        """Return each clip's [frame, state] costs, in nats relative to the frame's best state.

        The clips are decoded as one utterance, because the cepstral mean of a single word
        reflects its vowel as much as the speaker and the microphone.
        """
        normalized = [
            clip[: len(clip) // _HOP_SIZE * _HOP_SIZE] / np.abs(clip).max() for clip in clips
        ]
        decode_utterance(self._decoder, np.concatenate(normalized))
        (log_path,) = Path(self._log_directory.name).iterdir()
        content = log_path.read_bytes().split(b"endhdr\n", 1)[1]
        log_path.unlink()
        scores = np.frombuffer(content, "<i2", offset=4).reshape(-1, 1 + self._state_count)
        ends = np.cumsum([len(clip) // _HOP_SIZE for clip in normalized])
        return np.split(scores[:, 1:] * np.float32(_NATS_PER_SCORE_UNIT), ends[:-1])
