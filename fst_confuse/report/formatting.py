"""Text fragments and JSON fields that the output of several commands shares."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fst_confuse.spreadsheets import CellValue

if TYPE_CHECKING:
    from fst_confuse.lexicon import Word
    from fst_confuse.phrases.compiler import ModelComponents
    from fst_confuse.phrases.pair import Pair

# Each key is an attribute of `Pair`.
SCORE_DESCRIPTIONS = {
    "bhattacharyya": "how alike the two sound, from 0 to 1",
    "forward": "the probability that a is heard as exactly the phones of b",
    "dp": "Cox and Vinagre's best alignment of a with b",
    "rho": "the Bhattacharyya coefficient of what is heard for each, from 0 to 1",
    "min_error": (
        "the Bayes error: how often the Bayes-optimal (MAP) decoder confuses the two, "
        "at equal priors"
    ),
}
DELETED_WORD_LABEL = "(nothing)"

_MAX_GUESSED_WORDS_SHOWN = 12
_UNCONVERGED_NOTE = "A min_error marked ~ is approximate: it is too small to be worth more samples."


def format_frequency(probability: float) -> str:
    """Format a probability to two significant digits, as in "1 time in 34"."""
    if probability < 1e-9:
        return "less than 1 time in a billion"
    reciprocal = float(f"{1 / probability:.2g}")
    return f"1 time in {reciprocal:,.1f}".removesuffix(".0")


def format_count(count: float, noun: str) -> str:
    """Format a count with its noun, as in "1 phrase" or "1,000 phrases"."""
    number = f"{round(count, 1):,}".removesuffix(".0")
    return f"{number} {noun}" if count == 1 else f"{number} {noun}s"


def format_min_error(pair: "Pair") -> str:
    """Format `pair.min_error`, with the prefix "~" if its estimate did not converge."""
    prefix = "~" if pair.error_estimate.capped else ""
    return f"{prefix}{pair.min_error:.2g}"


def format_snr_suffix(snr: float | None) -> str:
    """Return a suffix such as " at 6 dB", or "" for a channel table that is used as written."""
    return "" if snr is None else f" at {snr:g} dB"


def flatten_cell(value: Any) -> CellValue:
    """Join a list or tuple with spaces, and return any other value unchanged."""
    cell: CellValue = " ".join(map(str, value)) if isinstance(value, list | tuple) else value
    return cell


def get_model_settings(components: "ModelComponents") -> dict[str, Any]:
    """Return the model's part of the `settings` object in JSON output."""
    return {
        "lexicon": list(components.lexicon.names),
        "language": components.language.code,
        "rules": components.rules.name if components.rules else None,
        "channel": components.channel.name,
        "snr": components.channel.snr,
    }


def describe_model(components: "ModelComponents") -> str:
    """Describe a model in one clause, as in "channel human at 0 dB, rules connected"."""
    channel = components.channel
    description = f"channel {channel.name}{format_snr_suffix(channel.snr)}"
    if channel.language:
        description += " (extrapolated from English)"
    if components.rules:
        description += f", rules {components.rules.name}"
    if components.language.code not in ("en", "und"):
        description = f"{components.language}, {description}"
    return description


def describe_guessed_words(words: Sequence["Word"]) -> list[str]:
    """Return one paragraph on the words that G2P pronounced, or none if `words` is empty."""
    if not words:
        return []
    listing = ", ".join(
        f"{word.text} /{' '.join(word.forms[0])}/" for word in words[:_MAX_GUESSED_WORDS_SHOWN]
    )
    if len(words) > _MAX_GUESSED_WORDS_SHOWN:
        listing += f" and {len(words) - _MAX_GUESSED_WORDS_SHOWN:,} more"
    advice = "To correct them, see: fst-confuse pronounce --help"
    return [f"Guessed from the spelling: {listing}.\n{advice}"]


def describe_unconverged_estimates(pairs: Iterable["Pair"]) -> list[str]:
    """Return the note that explains "~", if `format_min_error` prints it for any of `pairs`."""
    return [_UNCONVERGED_NOTE] if any(pair.error_estimate.capped for pair in pairs) else []
