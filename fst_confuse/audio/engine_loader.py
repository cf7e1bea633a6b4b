"""Create an `Engine` from a name, a path or a function."""

import os
from pathlib import Path

from fst_confuse.audio.cache import Cache
from fst_confuse.audio.ctc import CtcEngine
from fst_confuse.audio.engine import Engine
from fst_confuse.audio.external import (
    ExternalEngine,
    Transcriber,
    import_transcriber,
    make_command_transcriber,
)
from fst_confuse.audio.hub import PretrainedModel
from fst_confuse.audio.recogniser import Recogniser, TemplateEngine
from fst_confuse.audio.sphinx import SphinxEngine
from fst_confuse.audio.whisper import WhisperEngine
from fst_confuse.errors import InputError
from fst_confuse.files import Source
from fst_confuse.language import Language, find_language

MODEL_ALIASES = {"wav2vec2": "facebook/wav2vec2-base-960h", "whisper": "openai/whisper-base"}

EngineSource = Source | Engine | Recogniser | Transcriber


def load_engine(
    source: EngineSource, *, language: str | Language = "en", cache: Cache | None = None
) -> Engine:
    """Return the recogniser that `source` specifies.

    Args:
        source: `wav2vec2`, `whisper`, `pocketsphinx`, the Hugging Face name or the directory of a
            Whisper or CTC model, templates from `train`, `command:COMMAND`,
            `python:MODULE:FUNCTION`, or a function from samples and their rate to text.
        language: The language that Whisper transcribes.
        cache: Stores recognition results. By default nothing is cached.
    """
    if isinstance(source, Engine):
        return source
    if isinstance(source, Recogniser):
        return TemplateEngine(source)
    if callable(source):  # not cached: two functions can have the same name
        return ExternalEngine(getattr(source, "__name__", "your function"), source, Cache())
    name, cache = os.fspath(source), cache or Cache()
    scheme, _, argument = name.partition(":")
    if scheme == "command":
        return ExternalEngine(name, make_command_transcriber(argument), cache)
    if scheme == "python":
        return ExternalEngine(name, import_transcriber(argument), cache)
    if Path(name).is_file() or name.lower().endswith(".npz"):
        return TemplateEngine(Recogniser.load(name), name=name)
    if name.lower() == "pocketsphinx":
        return SphinxEngine(cache)
    return _load_pretrained_engine(MODEL_ALIASES.get(name.lower(), name), language, cache)


def _load_pretrained_engine(name: str, language: str | Language, cache: Cache) -> Engine:
    is_repository_name = name.count("/") == 1 and not name.startswith((".", "/", "~"))
    if not Path(name).is_dir() and not is_repository_name:
        raise InputError(
            f"'{name}' is not a recogniser; give wav2vec2, whisper, pocketsphinx, a Hugging Face "
            "name such as openai/whisper-tiny, a model's directory or file, command:COMMAND or "
            "python:MODULE:FUNCTION"
        )
    model = PretrainedModel(name)
    if model.config.get("model_type") == "whisper":
        return WhisperEngine(model, find_language(language), cache)
    architectures = model.config.get("architectures") or ()
    if any(architecture.endswith("ForCTC") for architecture in architectures):
        return CtcEngine(model, cache)
    raise InputError(
        f"'{name}' is neither a Whisper nor a CTC model; choose one that is, or run it yourself "
        "through python:MODULE:FUNCTION"
    )
