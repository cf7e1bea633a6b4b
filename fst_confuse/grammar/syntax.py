"""Run the lark parsers of JSGF and ABNF, and convert their syntax errors into `InputError`."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from importlib.resources import files
from typing import Any

import lark

from fst_confuse.errors import InputError, SourceLocation
from fst_confuse.grammar.tree import MAX_NESTING, make_nesting_error

# A parser and its transformer are built once and shared, so neither can hold the file name.
_current_file: ContextVar[str] = ContextVar("current_file")

_MAX_STACK_SIZE = 5 * MAX_NESTING  # one nesting level takes a few entries of the LALR stack
_TERMINAL_DESCRIPTIONS = {
    "WORD": "a word", "RULE": "a rule name", "NAME": "a name", "URI": "a URI in < >",
    "STRING": "quoted text", "HEADER": "the header", "PUBLIC": "'public'", "IS": "'is'",
    "EQUAL": "'='", "VBAR": "'|'", "RPAR": "')'", "RSQB": "']'", "SEMICOLON": "';'",
}  # fmt: skip
_HINTS_BY_FIRST_CHARACTER = {
    "=": "the rule before it may lack its ';'",
    '"': "close the quotation",
    "{": "close the tag with '}'",
    "/": "close the weight or comment, or put the word in double quotes",
}


def locate_token(token: lark.Token) -> SourceLocation:
    """Return the location of a token in the file that is being parsed."""
    return SourceLocation(_current_file.get(), token.line)


@functools.cache
def _build_parser(format_name: str, transformer_class: Callable[[], Any]) -> lark.Lark:
    syntax = files(__package__).joinpath(f"{format_name}.lark").read_text(encoding="utf-8")
    return lark.Lark(
        syntax, parser="lalr", transformer=transformer_class(), maybe_placeholders=True
    )


def parse_with_lark(
    text: str, file: str, format_name: str, transformer_class: Callable[[], Any]
) -> Any:
    """Parse `text` with the syntax in `format_name`.lark, and return the transformer's result."""
    _current_file.set(file)
    parser: Any = _build_parser(format_name, transformer_class).parse_interactive(text)
    token = None
    try:
        for token in parser.iter_parse():
            if len(parser.parser_state.value_stack) > _MAX_STACK_SIZE:
                raise make_nesting_error(locate_token(token))
        return parser.feed_eof(token)
    except (lark.UnexpectedToken, lark.UnexpectedCharacters) as error:
        if isinstance(error, lark.UnexpectedToken):
            actual = "".join(error.token.split()[:1])[:40]
        else:
            actual = error.char
        allowed = parser.choices()
        expected = " or ".join(
            description for name, description in _TERMINAL_DESCRIPTIONS.items() if name in allowed
        )
        hint = _HINTS_BY_FIRST_CHARACTER.get(actual[:1], f"expected {expected or 'something else'}")
        message = f"unexpected {repr(actual) if actual else 'end of file'} in {format_name.upper()}"
        raise InputError(f"{message}; {hint}", SourceLocation(file, max(error.line, 1))) from None
