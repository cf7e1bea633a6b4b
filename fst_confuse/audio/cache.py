"""An on-disk cache of synthesis and recognition results, so that a run can resume or repeat."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fst_confuse.errors import InputError, log_warning
from fst_confuse.files import Source, atomic_write

CACHE_VERSION = 1  # hashed into every key: incrementing it invalidates all entries

CacheKey = tuple[Any, ...]
"""Every input that a result depends on, as arrays and JSON values."""


def get_default_cache_directory() -> Path:
    """Return the default cache directory, under XDG_CACHE_HOME or ~/.cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fst-confuse", "audio")


class Cache:
    """A directory of .npy files, each named by its key's hash. `directory=None` disables it."""

    def __init__(self, directory: Source | None = None) -> None:
        self.directory = None if directory is None else Path(directory)

    def get_array(self, key: CacheKey, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Return the entry for `key`. On a miss, call `compute` and store its result."""
        if self.directory is None:
            return compute()
        path = self.directory / f"{hash_key(key)}.npy"
        with contextlib.suppress(OSError, ValueError, EOFError):  # missing or corrupt
            return np.asarray(np.load(path, allow_pickle=False))
        result = compute()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(path) as temporary_path:
                np.save(temporary_path, result, allow_pickle=False)
        except (OSError, InputError):
            log_warning(f"cannot write to {path.parent}, so caching is disabled")
            self.directory = None
        return result

    def get_text(self, key: CacheKey, compute: Callable[[], str]) -> str:
        """Like `get_array`, for a string."""
        return str(self.get_array(key, lambda: np.array(compute())))

    def delete_entry(self, key_hash: str) -> None:
        if self.directory is not None:
            (self.directory / f"{key_hash}.npy").unlink(missing_ok=True)


def hash_key(key: CacheKey) -> str:
    def hash_array(array: NDArray[Any]) -> str:
        return hashlib.sha256(array.tobytes()).hexdigest()

    serialized = json.dumps([CACHE_VERSION, key], default=hash_array)
    return hashlib.sha256(serialized.encode()).hexdigest()[:32]


def fingerprint_files(*paths: Path) -> list[tuple[str, int, int]]:
    """Return the path, size and modification time of each file, for use in a key."""
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
