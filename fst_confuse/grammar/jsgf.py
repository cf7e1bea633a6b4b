"""Parse JSGF 1.0 into a syntax tree."""

import re

from lark import Token, Transformer, v_args

from fst_confuse.errors import InputError, SourceLocation
from fst_confuse.grammar import tree
from fst_confuse.grammar.syntax import locate_token, parse_with_lark
from fst_confuse.grammar.tree import GrammarDocument, GrammarRule, JsgfImport, Node

_Statement = str | JsgfImport | GrammarRule | None  # a string is the grammar's name


def parse_jsgf(text: str, file: str) -> GrammarDocument:
    if (header := re.match(r"\s*(#(?!JSGF)\S*)", text, re.IGNORECASE)) is not None:
        message = f"{header[1][:40]!r} is not a grammar header; write #JSGF V1.0; or #ABNF 1.0;"
        raise InputError(message, SourceLocation(file, header[0].count("\n") + 1))
    document = GrammarDocument(file, "application/x-jsgf")
    if locale := re.match(r"\s*#JSGF(?:[ \t]+[^\s;]+){2}[ \t]+([\w-]+)", text, re.IGNORECASE):
        document.language = locale[1].replace("_", "-")
    for statement in parse_with_lark(text, file, "jsgf", _JsgfTransformer):
        if isinstance(statement, GrammarRule):
            document.add_rule(statement)
        elif isinstance(statement, JsgfImport):
            document.imports.append(statement)
        elif statement:
            document.name = statement
    if "<GARBAGE>" in text:
        _add_default_garbage_rule(document)
    return document


def _add_default_garbage_rule(document: GrammarDocument) -> None:
    """Give an undefined <GARBAGE> its SRGS meaning, as some recognisers do."""
    if "GARBAGE" in document.rules or any(entry.rule == "GARBAGE" for entry in document.imports):
        return
    for rule in document.rules.values():
        for node in tree.walk_tree(rule.body):
            if isinstance(node, tree.ReferenceNode) and node.name == "GARBAGE":
                body = tree.GarbageNode(node.location)
                document.add_rule(
                    GrammarRule(node.name, body, public=False, location=node.location)
                )
                return


def _unescape_token(token: Token) -> str:
    """Return the content of a quoted token or a tag, without delimiters and escapes."""
    return re.sub(r'\\([\\"{}])', r"\1", token[1:-1])


@v_args(inline=True)
class _JsgfTransformer(Transformer[Token, tuple[_Statement, ...]]):
    """Lark calls each method by the name of a rule or alias in jsgf.lark."""

    def start(self, *statements: _Statement) -> tuple[_Statement, ...]:
        return statements

    def name(self, name: Token) -> str:
        return str(name)

    def imported(self, name: Token) -> JsgfImport:
        grammar, _, rule = name[1:-1].rpartition(".")
        if not grammar:
            message = f"an import names a grammar and a rule; write <{rule}.*> for all its rules"
            raise InputError(message, locate_token(name))
        return JsgfImport(grammar, rule, locate_token(name))

    def rule(self, public: Token | None, name: Token, body: Node) -> GrammarRule:
        return GrammarRule(name[1:-1], body, bool(public), locate_token(name))

    def choice(self, *alternatives: tuple[float, Node]) -> Node:
        return tree.make_choice(list(alternatives))

    def alternative(self, weight: Token | None, *items: Node) -> tuple[float, Node]:
        # Weights are Java floats, which may end in f.
        value = (
            tree.parse_weight(weight[1:-1].rstrip("fF "), locate_token(weight)) if weight else 1.0
        )
        return value, tree.make_sequence(list(items))

    def word(self, token: Token) -> Node:
        return tree.parse_word(str(token), locate_token(token))

    def quoted(self, token: Token) -> Node:
        return tree.make_word_sequence(_unescape_token(token), locate_token(token))

    def reference(self, name: Token) -> Node:
        if name == "<GARBAGE>":  # not reserved in JSGF
            return tree.ReferenceNode("GARBAGE", locate_token(name))
        return tree.make_rule_reference(name[1:-1], locate_token(name))

    def group(self, child: Node) -> Node:
        return tree.SequenceNode((child,))

    def optional(self, child: Node) -> Node:
        return tree.RepeatNode(child, 0, 1)

    def star(self, child: Node) -> Node:
        return tree.RepeatNode(child, 0, None)

    def plus(self, child: Node) -> Node:
        return tree.RepeatNode(child, 1, None)

    def tagged(self, child: Node, tag: Token) -> Node:
        return tree.TagNode(child, _unescape_token(tag))
