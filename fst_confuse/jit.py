"""The numba decorators for the package's inner loops: cached on disk, and releasing the GIL.

numba's cache misses an edit to a callee in another file, so jitted functions that call each other
stay in one file.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.types import unliteral

from fst_confuse.errors import log_warning

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _compute_checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def jit(function: Function, **options: bool) -> Function:
    """Compile a function on its first call."""
    settings: dict[str, Any] = {"nogil": True, **_COMMON_OPTIONS, **options}
    # numba names a cache file after `__qualname__`, and unpickles its argument types before it
    # checks the source. After an upgrade that renamed such a type, the old file must not be found.
    function.__qualname__ += f"_{_compute_checksum(function.__code__.co_filename):08x}"
    try:
        return cast(Function, numba.njit(cache=True, **settings)(function))
    except RuntimeError:  # no cache directory is writable
        return cast(Function, numba.njit(**settings)(function))


def jit_in_place(function: Function) -> Function:
    """Compile a function that allocates no arrays, without numba's reference counting."""
    return jit(function, _nrt=False)


def jit_inline(function: Function) -> Function:
    """Compile a helper that allocates no arrays, and inline it into its jitted callers."""
    settings: dict[str, Any] = _COMMON_OPTIONS | {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
    }
    helper: Any = numba.njit(**settings)(function)
    get_template = helper.get_call_template

    def get_template_without_literals(arguments: Any, keywords: Any) -> Any:
        """Stop numba compiling a copy for each constant argument: inlining specialises it."""
        keywords = {name: unliteral(kind) for name, kind in dict(keywords).items()}
        return get_template(list(map(unliteral, arguments)), keywords)

    helper.get_call_template = get_template_without_literals
    return cast(Function, helper)


class _CompilationListener(event.Listener):
    """Logs one warning when compilation starts, to explain the delay of a first run."""

    has_logged = False

    def on_start(self, event: Any) -> None:
        if self.has_logged:
            return
        if event.data["dispatcher"].py_func.__module__.startswith("fst_confuse"):
            self.has_logged = True
            log_warning("compiling inner loops for this processor; later runs reuse them")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())
