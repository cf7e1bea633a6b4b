"""Speech recognisers, used to measure channels and to test predicted confusions on audio.

Entry points:
    rehearsing, rehearsal       `rehearse`, a TTS-to-ASR test of a vocabulary, and its result
    measurement                 `measure`: estimate a channel from a recogniser's phone errors
    training, evaluation        `train` a DTW template `Recogniser`; `evaluate` any recogniser
    forced_alignment            `force`: align recordings with true and false pronunciations
    verification                `verify`: word confidence from a `Verifier`

Audio input:
    waveform, recordings        audio files and resampling; manifests
    voices                      speech synthesis
    conditions, noise           reverberation, spectral tilt, band-pass filter and additive noise
    batch                       iteration over utterances, with their conditions applied

Recognisers:
    engine, engine_loader       the `Engine` interface, and `load_engine`
    ctc, whisper, sphinx,       its implementations
        external, recogniser
    hub, cache                  pretrained model loading; the on-disk result cache
    orthography, transcripts    phrases to TTS and ASR text; ASR text to phrases
    phrase_selection            the phrases that a rehearsal synthesises and decodes

Components:
    endpoints, features, templates, dtw         of the template recogniser
    impostors, phone_features, classifiers      of the verifier
"""

from fst_confuse.audio.conditions import Condition
from fst_confuse.audio.engine import Engine, Heard
from fst_confuse.audio.engine_loader import load_engine
from fst_confuse.audio.evaluation import Results, evaluate
from fst_confuse.audio.forced_alignment import force
from fst_confuse.audio.measurement import Measurement, measure
from fst_confuse.audio.recogniser import Recogniser
from fst_confuse.audio.recordings import Recording, read_manifest
from fst_confuse.audio.rehearsal import Rehearsal
from fst_confuse.audio.rehearsing import rehearse
from fst_confuse.audio.training import train
from fst_confuse.audio.verification import Verification, Verifier, verify

__all__ = [
    "Condition", "Engine", "Heard", "Measurement", "Recogniser", "Recording", "Rehearsal",
    "Results", "Verification", "Verifier", "evaluate", "force", "load_engine", "measure",
    "read_manifest", "rehearse", "train", "verify",
]  # fmt: skip
