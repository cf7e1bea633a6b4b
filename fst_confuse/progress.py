"""Progress bars that appear only once a loop has proved to be slow."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_DISPLAY_DELAY_SECONDS = 1.0  # a faster loop shows no bar, and does not import rich


def track_progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield the `total` `items`, with a progress bar on standard error if that is a terminal."""
    iterator = iter(items)
    display_time = time.monotonic() + _DISPLAY_DELAY_SECONDS
    is_terminal = sys.stderr.isatty()
    for completed, item in enumerate(iterator, 1):
        yield item
        if is_terminal and completed < total and time.monotonic() > display_time:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            with bar:
                yield from bar.track(iterator, total, completed=completed, description=description)
