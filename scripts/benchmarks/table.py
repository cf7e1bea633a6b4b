"""A benchmark table whose rows are measured on demand."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Cells = Sequence[str]


class BenchmarkTable(NamedTuple):
    """A table of benchmarks.

    Attributes:
        header: The column names, including the column of row names.
        rows: Each row's name, and the function that measures its other cells.
    """

    header: Cells
    rows: dict[str, Callable[[], Cells]]
