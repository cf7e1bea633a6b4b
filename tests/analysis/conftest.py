from dataclasses import replace

import pytest

from fst_confuse import Model
from fst_confuse.search.grammar_search import GrammarSearch


@pytest.fixture(scope="session")
def model():
    return Model()


@pytest.fixture
def build_two_phone_model(write_file):
    """Return a function from channel table rows to a model whose phones and words are x and y."""

    def build_model(*rows):
        table = write_file("xy.csv", "\n".join([",x,y,<eps>", *rows]) + "\n")
        return Model(lexicon=write_file("xy.dict", "x x\ny y\n"), channel=table)

    return build_model


@pytest.fixture
def write_grammar(write_file):
    """Return a function that writes a JSGF file with one public rule, which may use <digit>."""
    header = "#JSGF V1.0;\ngrammar test;\nimport <digits.digit>;\n"
    return lambda rule: write_file("test.gram", f"{header}public <all> = {rule};\n")


@pytest.fixture
def force_lattice_search():
    """Return a function that copies a small grammar's vocabulary so that it is not enumerated."""

    def copy_with_search(vocabulary):
        copy = replace(vocabulary)
        vars(copy)["grammar_search"] = GrammarSearch(vocabulary.grammars[0], vocabulary.compiler)
        return copy

    return copy_with_search
