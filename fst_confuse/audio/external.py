"""User-supplied recognisers: a command or a Python function."""

import importlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from fst_confuse.audio.cache import Cache, hash_key
from fst_confuse.audio.engine import Engine, Heard
from fst_confuse.audio.waveform import PCM_FULL_SCALE, Samples, encode_pcm, encode_wav
from fst_confuse.errors import InputError

Transcriber = Callable[[Samples, int], str]
"""Maps samples in [-1, 1] and their sample rate to a transcript."""

WAV_PLACEHOLDER = "{wav}"
COMMAND_TIMEOUT_SECONDS = 300


class ExternalEngine(Engine):
    """Wraps a `Transcriber`.

    A change to it cannot be detected, so its results are cached only until a batch completes.
    That is enough to resume an interrupted run.
    """

    def __init__(self, name: str, transcriber: Transcriber, cache: Cache) -> None:
        self.name, self._transcriber, self._cache = name, transcriber, cache
        self._key_hashes: list[str] = []

    def hear(self, samples: Samples) -> Heard:
        key = ("own", self.name, str(Path.cwd()), samples)
        self._key_hashes.append(hash_key(key))
        return Heard(self._cache.get_text(key, lambda: self._transcribe_samples(samples)))

    def finish(self) -> None:
        while self._key_hashes:
            self._cache.delete_entry(self._key_hashes.pop())

    def _transcribe_samples(self, samples: Samples) -> str:
        text = self._transcriber(encode_pcm(samples) / PCM_FULL_SCALE, self.rate)
        if not isinstance(text, str):
            raise InputError(
                f"{self.name} returned {type(text).__name__}; return the transcript, "
                "or an empty string"
            )
        return " ".join(text.split())


def make_command_transcriber(command: str) -> Transcriber:
    """Return a transcriber that runs `command` without a shell, and reads its standard output.

    The path of a WAV file replaces `{wav}`, or is appended if `command` has no such placeholder.
    """
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise InputError(f"the command `{command}` has an unclosed quote; close it") from error
    if not arguments:
        raise InputError(f"give the command too, as in 'command:my-recogniser {WAV_PLACEHOLDER}'")
    if WAV_PLACEHOLDER not in command:
        arguments.append(WAV_PLACEHOLDER)
    program = arguments[0]

    def transcribe_samples(samples: Samples, rate: int) -> str:
        with tempfile.TemporaryDirectory() as directory:
            wav_path = Path(directory, "speech.wav")
            wav_path.write_bytes(encode_wav(samples, rate))
            try:
                process = subprocess.run(
                    [argument.replace(WAV_PLACEHOLDER, str(wav_path)) for argument in arguments],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=COMMAND_TIMEOUT_SECONDS,
                    check=False,
                )
            except OSError as error:
                message = f"cannot run {program} ({error.strerror}); check the command"
                raise InputError(message) from error
            except subprocess.TimeoutExpired as error:
                raise InputError(
                    f"{program} timed out after {COMMAND_TIMEOUT_SECONDS} s; check the command"
                ) from error
        if process.returncode:
            last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(
                f"{program} exited with {process.returncode} ({last_line or 'no message'}); "
                "it must print the transcript and exit with 0"
            )
        return process.stdout.decode(errors="replace")

    return transcribe_samples


def import_transcriber(name: str) -> Transcriber:
    """Import `module:function`, after appending the working directory to `sys.path`."""
    module, _, attribute = name.partition(":")
    sys.path.append(str(Path.cwd()))
    try:
        function = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        message = f"cannot import '{name}' ({error}); give it as python:MODULE:FUNCTION"
        raise InputError(message) from error

    def transcribe_samples(samples: Samples, rate: int) -> str:
        try:
            text: str = function(samples, rate)
        except Exception as error:
            message = f"{name} raised {error!r}; it must take samples and a rate, and return text"
            raise InputError(message) from error
        return text

    return transcribe_samples
