"""A self-contained HTML report, and the cells of its tables.

templates/base.html is the layout of every report, and templates/parts.html renders the cells.
"""

import base64
import hashlib
import html
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import chain, groupby
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fst_confuse.files import Source, atomic_write
from fst_confuse.lexicon import Word
from fst_confuse.phones import BOUNDARY, Alphabet
from fst_confuse.phrases.compiler import ModelComponents
from fst_confuse.phrases.pair import PhoneAlignment
from fst_confuse.phrases.word_alignment import align_longest_matches
from fst_confuse.report.figures import render_inline_svg
from fst_confuse.report.formatting import format_count, get_model_settings
from fst_confuse.report.output import format_cell, render_text

MAX_ROWS = 20_000  # in one table
MAX_HEAT_MAP_PHRASES = 30  # on each axis

_CONTEXT_PHONE_COUNT = 2  # matching phones kept on each side of a difference
_HOMOPHONE_PHONE_COUNT = 8  # phones kept of an alignment that has no difference
_MIN_ELIDED_PHONE_COUNT = 3  # eliding fewer would save no space

TextSegments = Sequence[tuple[str, bool]]
"""Consecutive pieces of a text, each with whether it is highlighted."""


@dataclass(frozen=True, repr=False)
class Page:
    """An HTML report. A notebook displays it in an iframe."""

    html: str

    def save(self, target: Source) -> None:
        """Write the report atomically to the file `target`."""
        with atomic_write(target) as temporary_path:
            temporary_path.write_text(self.html, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        size = 'width="100%" height="720" style="border: 0"'
        return f'<iframe sandbox="allow-scripts" {size} srcdoc="{html.escape(self.html)}"></iframe>'


class HtmlCell(NamedTuple):
    """A table cell that needs more than plain text.

    Attributes:
        text: The main line.
        sort_key: The number by which the cell sorts; by default it sorts by its text.
        subtext: A second line, in smaller type.
        alignment: A phone alignment, in which (None, None) stands for elided phones.
        tags: Short labels, such as `fails`. Each is also a CSS class.
        wav: A WAV file to play, in Base64.
    """

    text: str | TextSegments = ""
    sort_key: float | None = None
    subtext: str | TextSegments = ""
    alignment: PhoneAlignment = ()
    tags: Sequence[str] = ()
    wav: str = ""


HtmlRow = dict[str, HtmlCell | str]
"""Cells by column name. A column that is empty in every row is omitted."""


class VerdictBanner(NamedTuple):
    """The summary at the top of a report. `css_class` is `good`, `bad` or `plain`."""

    css_class: str
    badge: str
    headline: str
    details: Sequence[str]


def render_page(
    template: str,
    *,
    title: str,
    scope: str,
    verdict: VerdictBanner,
    components: ModelComponents,
    guessed_words: Iterable[Word],
    extra_settings: dict[str, Any],
    **variables: Any,
) -> Page:
    """Render a template that extends base.html.

    Args:
        template: A file name in templates/.
        title: The main heading.
        scope: The line under it, which says what was analysed.
        verdict: The banner.
        components: The model, whose settings are listed.
        guessed_words: The words that G2P pronounced. Duplicates are listed once.
        extra_settings: Settings that add to or replace the model's. A value of None omits one.
        **variables: The template's own variables.
    """
    environment = _get_environment()
    script = environment.get_template("tables.js").render()
    alphabet = components.channel.alphabet
    settings = get_model_settings(components)
    settings |= {"lexicon": ", ".join(settings["lexicon"]), "rules": settings["rules"] or "none"}
    settings |= extra_settings
    document = environment.get_template(template).render(
        title=title,
        scope=scope,
        verdict=verdict,
        english=alphabet.is_arpabet,
        channel=components.channel,
        guessed_rows=[_build_guessed_row(word, alphabet) for word in dict.fromkeys(guessed_words)],
        settings={name: value for name, value in settings.items() if value is not None},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **variables,
    )
    return Page(render_text(document))


def make_number_cell(value: float) -> HtmlCell:
    return HtmlCell(format_cell(value), sort_key=value)


def highlight_differences(
    a: Sequence[str], b: Sequence[str], separator: str = " "
) -> tuple[TextSegments, TextSegments]:
    """Join each of two sequences of words or characters, highlighting the items that differ.

    Sequences of equal length are compared index by index. Others are aligned first.
    """
    if len(a) == len(b):
        a_matches = b_matches = {index for index in range(len(a)) if a[index] == b[index]}
    else:
        blocks = [block for block in align_longest_matches(a, b) if block.is_match]
        a_matches = {index for block in blocks for index in range(block.a_start, block.a_end)}
        b_matches = {index for block in blocks for index in range(block.b_start, block.b_end)}
    return _build_segments(a, a_matches, separator), _build_segments(b, b_matches, separator)


def _build_segments(
    items: Sequence[str], matched_indices: Container[int], separator: str
) -> TextSegments:
    segments: list[tuple[str, bool]] = []
    for is_matched, indices in groupby(range(len(items)), matched_indices.__contains__):
        if segments:
            segments.append((separator, False))
        segments.append((separator.join(items[index] for index in indices), not is_matched))
    return segments


def make_alignment_cell(alignment: PhoneAlignment) -> HtmlCell:
    """Make a cell that elides long runs of matching phones, and sorts by the number of edits."""
    runs = [list(run) for _, run in groupby(alignment, lambda phones: phones[0] == phones[1])]
    for index, run in enumerate(runs):
        if run[0][0] != run[0][1]:
            continue
        if len(runs) == 1:
            prefix_length, suffix_length = _HOMOPHONE_PHONE_COUNT, 0
        else:
            prefix_length = _CONTEXT_PHONE_COUNT if index > 0 else 0
            suffix_length = _CONTEXT_PHONE_COUNT if index < len(runs) - 1 else 0
        if len(run) - prefix_length - suffix_length >= _MIN_ELIDED_PHONE_COUNT:
            run[prefix_length : len(run) - suffix_length] = [(None, None)]
    edit_count = sum(a_phone != b_phone for a_phone, b_phone in alignment)
    return HtmlCell(sort_key=edit_count, alignment=tuple(chain(*runs)))


def _build_guessed_row(word: Word, alphabet: Alphabet) -> HtmlRow:
    phones = [phone for phone in word.forms[0] if phone != BOUNDARY]
    ipa = "".join(map(alphabet.to_ipa, phones)) if alphabet.is_arpabet else ""
    return {"word": word.text, "taken to be said": " ".join(phones), "in IPA": ipa}


def _find_nonempty_columns(rows: Sequence[HtmlRow]) -> list[str]:
    empty_cells = ("", HtmlCell())
    return [column for column in rows[0] if any(row[column] not in empty_cells for row in rows)]


def _find_differing_phones(rows: Sequence[HtmlRow]) -> set[str | None]:
    cells = (cell for row in rows for cell in row.values() if isinstance(cell, HtmlCell))
    return {phone for cell in cells for a, b in cell.alignment if a != b for phone in (a, b)}


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_cell=format_cell,
        format_count=format_count,
        render_inline_svg=render_inline_svg,
        find_nonempty_columns=_find_nonempty_columns,
        find_differing_phones=_find_differing_phones,
    )
    environment.globals.update(version=version("fst-confuse"), max_rows=MAX_ROWS)
    return environment
