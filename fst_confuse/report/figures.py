"""Saving matplotlib figures, and preparing their labels. matplotlib is imported only to save."""

import io
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fst_confuse.files import Source, atomic_write
from fst_confuse.report.output import get_suffix, render_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
# For text from the user's files, in which matplotlib must not parse "$...$" as a formula.
LITERAL_TEXT_OPTIONS: dict[str, Any] = {"parse_math": False}


def is_image_path(path: Source) -> bool:
    return get_suffix(path) in IMAGE_SUFFIXES


def truncate_label(label: str, max_length: int = 24) -> str:
    """Fit `label` on one line. The middle is elided, since phrases often differ at their ends."""
    line = render_text(" ".join(label.split()))
    if len(line) <= max_length:
        return line
    half_length = max_length // 2
    return f"{line[: half_length - 1]}…{line[-half_length:]}"


def save_figure(figure: "Figure", path: Source) -> None:
    """Write `figure` atomically to a .png, .svg or .pdf file."""
    with atomic_write(path) as temporary_path:
        _write_figure(figure, temporary_path, format=get_suffix(path)[1:])


def render_inline_svg(figure: "Figure") -> str:
    """Render `figure` as a reproducible `<svg>` element for an HTML page."""
    stream = io.StringIO()
    empty_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    _write_figure(figure, stream, format="svg", transparent=True, metadata=empty_metadata)
    document = stream.getvalue()
    # Every figure has the same group ids, and ids must be unique in a page.
    return re.sub(r'<g id="\w[\w.]*"', "<g", document[document.index("<svg") :])


def _write_figure(figure: "Figure", destination: Path | io.StringIO, **options: Any) -> None:
    from matplotlib import rc_context

    # SVG keeps text as text, so the viewer's fonts draw the scripts that matplotlib's font lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(destination, dpi=110, bbox_inches="tight", **options)
