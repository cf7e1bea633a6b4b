"""A grammar's word or phone acceptor as a Graphviz drawing."""

import math
from collections import Counter
from typing import TYPE_CHECKING

from fst_confuse.errors import InputError, LimitError, import_extra
from fst_confuse.grammar import Grammar
from fst_confuse.report.output import render_text

if TYPE_CHECKING:
    from fst_confuse.model import Model

MAX_EDGES = 400
MAX_LABELS_PER_EDGE = 30

_LABEL_LINE_LENGTH = 28
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})

# The labels of the parallel arcs of each (source state, target state). The start state is 0.
_Edges = dict[tuple[int, int], list[str]]


def draw_grammar(grammar: Grammar, *, phones: "Model | None" = None, form: str = "dot") -> str:
    """Return the text of a drawing in which each path from left to right is a phrase.

    Args:
        grammar: The grammar to draw.
        phones: A model with whose lexicon and rules to draw the phones instead of the words.
        form: The output format: `dot`, or `svg`, which needs the `draw` extra.

    Raises:
        LimitError: The drawing would have over `MAX_EDGES` edges.
    """
    if form not in ("dot", "gv", "svg"):
        raise InputError(f"cannot draw a .{form} file; name it .svg or .dot, or pass --format")
    edges, final_states = _collect_word_edges(grammar)
    if phones:
        # Reject a large grammar first, since pynini's determinization cannot be interrupted.
        _validate_edge_count(_contract_chains(edges, final_states))
        edges, final_states = _collect_phone_edges(grammar, phones)
    edges = _contract_chains(edges, final_states)
    _validate_edge_count(edges)
    dot = _format_dot(edges, final_states)
    if form != "svg":
        return dot
    graph = import_extra("pygraphviz", "draw").AGraph(string=dot)
    svg: bytes = graph.draw(format="svg", prog="dot")
    return svg.decode()


def _collect_word_edges(grammar: Grammar) -> tuple[_Edges, set[int]]:
    """Return the edges and the final states of the grammar's word acceptor."""
    edges: _Edges = {}
    for source, state in enumerate(grammar.states):
        for label, (target, _) in state.arcs.items():
            edges.setdefault((source, target), []).append(grammar.words[label - 1])
    return edges, {index for index, state in enumerate(grammar.states) if state.final > -math.inf}


def _collect_phone_edges(grammar: Grammar, model: "Model") -> tuple[_Edges, set[int]]:
    """Return the edges and the final states of the determinized output of G . L . R.

    The labels are phones without stress, with a # after each word. Weights are dropped.
    """
    from fst_confuse import fsts
    from fst_confuse.lexicon.transducer import lexicon_fst

    alphabet = model.lexicon.alphabet
    words = []
    for text in grammar.words:
        try:
            words.append(model.lexicon.word(text))
        except InputError as error:
            raise InputError(error.message, grammar.locate_word(text)) from None
    transducers = [lexicon_fst(words, alphabet)]
    if model.rules:
        transducers.append(model.rules.fst)
    stress_removal = [
        (alphabet.labels[phone], alphabet.labels[base_phone])
        for phone, base_phone in alphabet.base_phones.items()
    ]
    words_to_phones = fsts.compose(grammar.fst, *transducers).relabel_pairs(opairs=stress_removal)
    arcs = fsts.to_arcs(fsts.determinize_output_unweighted(words_to_phones))
    edges: _Edges = {}
    columns = (arcs.source.tolist(), arcs.target.tolist(), arcs.olabel.tolist())
    for source, target, label in zip(*columns, strict=True):
        edges.setdefault((source, target), []).append(alphabet.symbols[label])
    return edges, {state for state, cost in enumerate(arcs.final) if cost < math.inf}


def _contract_chains(edges: _Edges, final_states: set[int]) -> _Edges:
    """Remove each non-final state with one arc in and one arc out, joining the two labels."""
    outgoing: dict[int, list[tuple[str, int]]] = {}
    for (source, target), labels in edges.items():
        outgoing.setdefault(source, []).extend((label, target) for label in labels)
    in_degrees = Counter(target for arcs in outgoing.values() for _, target in arcs)
    chain_states = {
        state for state, arcs in outgoing.items() if in_degrees[state] == len(arcs) == 1
    }
    chain_states -= final_states
    contracted: _Edges = {}
    for source in sorted(outgoing.keys() - chain_states):
        for label, target in outgoing[source]:
            while target in chain_states:
                next_label, target = outgoing[target][0]
                label += f" {next_label}"
            contracted.setdefault((source, target), []).append(label)
    return contracted


def _validate_edge_count(edges: _Edges) -> None:
    if len(edges) > MAX_EDGES:
        raise LimitError(
            f"a drawing with {len(edges):,} edges cannot be read (the limit is {MAX_EDGES}); "
            "draw one rule with --start, or lower --max-words"
        )


def _format_dot(edges: _Edges, final_states: set[int]) -> str:
    """Format the graph in DOT. Each edge's labels are a box node between its two states."""
    states = sorted({target for _, target in edges})
    lines = [
        "digraph grammar {",
        "  rankdir=LR; ranksep=0.25; nodesep=0.15;",
        '  node [shape=circle, label="", width=0.16, color="#555555"];',
        '  edge [color="#555555", arrowsize=0.6];',
        '  0 [style=filled, fillcolor="#555555"];',
        *(
            f"  {state} [shape=doublecircle];" if state in final_states else f"  {state};"
            for state in states
        ),
        '  node [shape=box, style="rounded,filled", color="#7f9fc4", fillcolor="#eef4fb",',
        '        fontname="Helvetica", fontsize=11, height=0.25, margin="0.1,0.04"];',
    ]
    for (source, target), labels in edges.items():
        box = f"from{source}to{target}"
        lines.append(f'  {box} [label="{_format_alternatives(labels)}"];')
        lines.append(f"  {source} -> {box} [arrowhead=none]; {box} -> {target};")
    return "\n".join([*lines, "}\n"])


def _format_alternatives(labels: list[str]) -> str:
    """Join `labels` with "|" into a wrapped, escaped DOT string."""
    alternatives = [render_text(label) for label in labels[:MAX_LABELS_PER_EDGE]]
    if len(labels) > MAX_LABELS_PER_EDGE:
        alternatives.append(f"… {len(labels) - MAX_LABELS_PER_EDGE:,} more")
    lines = alternatives[:1]
    for alternative in alternatives[1:]:
        if len(lines[-1]) + len(alternative) < _LABEL_LINE_LENGTH:
            lines[-1] += f" | {alternative}"
        else:
            lines.append(f"| {alternative}")
    return "\n".join(lines).translate(_DOT_ESCAPES)
