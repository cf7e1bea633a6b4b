"""Convert SRGS tags to semantic labels, where SISR 1.0 guarantees equal results for equal labels.

No script is executed. A script that reads only constants, `out` and `rules` cannot access the
words, so a rule's result depends only on the sequence of executed statements and on the results
of the rules that it references. The labels record exactly those.
"""

import re
from dataclasses import replace

from fst_confuse.grammar.tree import (
    ChoiceNode,
    GrammarRule,
    Node,
    ReferenceNode,
    RepeatNode,
    SemanticNode,
    SequenceNode,
    TagNode,
    is_bare_tag,
    walk_tree,
)

_TAG_FORMAT = re.compile(r"semantics/1\.0(?:\.2006)?(-literals)?")
_TOKEN = re.compile(r""""[^"\\\n]*"|'[^'"\\\n]*'|[\w$]+|\S""")
_TARGET = r"out(?:\.\w+)*"
_TERM = rf'(?:""|-?\d+(?:\.\d+)?|true|false|null|{_TARGET}|rules(?:\.latest\(\))?(?:\.\w+)*)'
# The supported statements, with no whitespace and with string literals emptied.
_STATEMENT = re.compile(rf"{_TARGET}\+?=(?:newObject\(\)|\{{\}}|{_TERM}(?:[-+*]{_TERM})*)")


def interpret_tags(rule: GrammarRule, tag_format: str | None) -> Node:
    """Return a rule's body with its tags replaced by semantic labels.

    If any tag is unsupported, the body is wrapped in an opaque tag, which makes every word
    significant. The exception is a rule with only bare tags and no declared `tag_format`: it is
    returned unchanged.
    """
    nodes = list(walk_tree(rule.body))
    tags = {node.tag for node in nodes if isinstance(node, TagNode)}
    if not tags:
        return rule.body
    format_match = _TAG_FORMAT.fullmatch(tag_format or "semantics/1.0")
    statements_by_tag = {
        tag: _parse_statements(tag, is_literal=bool(format_match[1])) if format_match else ()
        for tag in tags
    }
    if not all(statements_by_tag.values()):
        if tag_format is None and all(map(is_bare_tag, tags)):
            return rule.body
        return TagNode(rule.body, "")

    code = " ".join(map(_empty_string_literals, sum(statements_by_tag.values(), ())))
    accessed_rules = set(re.findall(r"\brules\b\.?(\w*)", code))
    # The prefix distinguishes this rule's statements from those of the rules that it references.
    has_references = any(isinstance(node, ReferenceNode) for node in nodes)
    prefix = f"${rule.name}" if has_references else "$"

    def rewrite_node(node: Node, words_ignored: bool) -> Node:
        if not words_ignored and _always_executes_tag(node):
            return SemanticNode(rewrite_node(node, words_ignored=True), ())
        match node:
            case TagNode(child, tag):
                labels = tuple(f"{prefix} {statement}" for statement in statements_by_tag[tag])
                return SemanticNode(rewrite_node(child, words_ignored=True), labels)
            case ReferenceNode(name, _, uri) if accessed_rules:
                # rules.latest() does not depend on the name of the referenced rule.
                label = "$" if accessed_rules == {"latest"} else f"${uri or ''}#{name}"
                return SemanticNode(node, (label,), verbatim=True)
            case SequenceNode(children) | ChoiceNode(children):
                rewritten = tuple(rewrite_node(child, words_ignored) for child in children)
                return replace(node, children=rewritten)
            case RepeatNode(child):
                return replace(node, child=rewrite_node(child, words_ignored))
        return node

    # On a path that executes no tag, the rule's result is its words.
    return SemanticNode(rewrite_node(rule.body, words_ignored=False), ("$end",), verbatim=True)


def _parse_statements(tag: str, is_literal: bool) -> tuple[str, ...]:
    """Return a tag's statements in canonical form, or () if any is unsupported.

    Args:
        is_literal: Whether the tag format is semantics/1.0-literals, where a tag is a string.
    """
    if is_literal:
        return (f'out="{tag}"',) if tag.strip() and '"' not in tag else ()
    statements = [""]
    for token in _TOKEN.findall(tag):
        if token == ";":
            statements.append("")
        elif token[0] in "'\"" and len(token) > 1:
            statements[-1] += f'"{token[1:-1]}"'
        else:
            statements[-1] += token
    nonempty = tuple(filter(None, statements))
    if all(_STATEMENT.fullmatch(_empty_string_literals(statement)) for statement in nonempty):
        return nonempty
    return ()


def _empty_string_literals(statement: str) -> str:
    return re.sub(r'"[^"]*"', '""', statement)


def _always_executes_tag(node: Node) -> bool:
    """Return whether every path through `node` has a tag."""
    match node:
        case SequenceNode(children):
            return any(map(_always_executes_tag, children))
        case ChoiceNode(children):
            return all(map(_always_executes_tag, children))
        case RepeatNode(child, min_count):
            return min_count > 0 and _always_executes_tag(child)
    return isinstance(node, TagNode)
