import math

import pynini
import pytest

from fst_confuse import fsts
from fst_confuse.errors import ConfuseError
from fst_confuse.grammar import from_acceptor, load_grammar


def make_weighted_acceptor(text, probability, arc_type):
    weight = pynini.Weight(
        "tropical" if arc_type == "standard" else arc_type, -math.log(probability)
    )
    return pynini.accep(text, weight=weight, arc_type=arc_type)


@pytest.mark.parametrize(
    ("arc_type", "expected_prior"), [("standard", 0.5), ("log", 0.6), ("log64", 0.6)]
)
def test_paths_of_one_phrase_are_combined_in_the_acceptors_semiring(
    arc_type, expected_prior, get_priors
):
    strings = [("go left", 0.4), ("go  left ", 0.2), ("café", 0.4), ("", 0.1)]
    fst = pynini.union(*(make_weighted_acceptor(*string, arc_type) for string in strings))
    serialized = fst.write_to_string()
    expected = {"go left": expected_prior, "café": 1 - expected_prior}
    assert get_priors(from_acceptor(fst)) == pytest.approx(expected, rel=1e-6)
    assert fst.write_to_string() == serialized


def test_a_symbol_table_names_the_words(get_priors):
    table = fsts.build_symbol_table(["<eps>", "to", "new york", "rome", "unused"], "words")
    fst = fsts.build_fst(
        [(0, 1, 1, 1, 1), (1, 2, 2, 2, 3), (1, 2, 3, 3, 1), (2, 3, 0, 0, 1)], {3: 1}
    )
    grammar = from_acceptor(fst.set_input_symbols(table))
    assert get_priors(grammar) == pytest.approx({"to new york": 0.75, "to rome": 0.25})


def test_large_and_cyclic_acceptors_are_not_enumerated():
    digit = pynini.union(*load_grammar("digits").words)
    assert from_acceptor(digit + (" " + digit) ** 11).count == 10**12
    assert from_acceptor(digit + (" " + digit).ques.star, max_words=3).count == 1110


def test_brackets_and_quotes_stay_text(get_priors):
    texts = ["<script>", "=1+1", "[65]", 'say "a\\b"']
    assert set(get_priors(from_acceptor(pynini.union(*map(pynini.escape, texts))))) == set(texts)


@pytest.mark.parametrize(
    ("build_fst", "message"),
    [
        (lambda: pynini.cross("a", "b"), "transducer"),
        (lambda: pynini.accep("a").plus, "loop with no space"),
        (lambda: pynini.union(*"abcdefghij") ** 12, "too many words"),
        (lambda: pynini.accep("[word]"), "not bytes"),
        (lambda: pynini.accep("é", token_type="utf8"), "not UTF-8"),
        (lambda: pynini.Fst(), "no phrase"),
        (lambda: pynini.accep(" "), "no phrase"),
        (
            lambda: pynini.accep(" ", arc_type="log").star + make_weighted_acceptor("a", 1, "log"),
            "loop",
        ),
    ],
)
def test_an_invalid_acceptor_raises_with_the_cause(build_fst, message):
    with pytest.raises(ConfuseError, match=message):
        from_acceptor(build_fst())


def test_word_labels_without_a_symbol_table_are_rejected():
    table = pynini.SymbolTable()
    for word in ("<eps>", "go", "left"):
        table.add_symbol(word)
    acceptor = pynini.accep("go left", token_type=table)
    with pytest.raises(ConfuseError, match="set_input_symbols"):
        from_acceptor(acceptor)
    assert from_acceptor(acceptor.set_input_symbols(table)).accepts("go left")
