"""The output of `matrix`: a score matrix as an .npz file, a heat map or a table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fst_confuse.files import Source, atomic_write
from fst_confuse.report.figures import is_image_path
from fst_confuse.report.output import Output, OutputTable, get_suffix, write_output

if TYPE_CHECKING:
    from fst_confuse.search.results import Matrix

NPZ_FORMAT_VERSION = 1


def write_matrix(matrix: "Matrix", output_format: str | None, path: Source | None) -> None:
    """Write `matrix`. An .npz or image suffix of `path` takes precedence over `output_format`."""
    if path and get_suffix(path) == ".npz":
        _write_npz(matrix, path)
    elif path and is_image_path(path):
        from fst_confuse.report.heat_map import save_heat_map

        save_heat_map(matrix, path)
    else:
        write_output(_build_matrix_output(matrix), output_format, path)


def _write_npz(matrix: "Matrix", path: Source) -> None:
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as stream:
        np.savez(
            stream,
            scores=matrix.scores,
            rows=np.array(matrix.rows),
            columns=np.array(matrix.columns),
            version=NPZ_FORMAT_VERSION,
        )


def _build_matrix_output(matrix: "Matrix") -> Output:
    def build_json() -> dict[str, Any]:
        return {"scores": matrix.scores.tolist(), "rows": matrix.rows, "columns": matrix.columns}

    rows = ([label, *row.tolist()] for label, row in zip(matrix.rows, matrix.scores, strict=True))
    return Output(build_json, OutputTable(["spoken", *matrix.columns], rows))
