import pytest

from fst_confuse.grammar import load_grammar

XML_TEMPLATE = (
    '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en" root="main">'
    "\n{}\n</grammar>"
)
FILE_TEMPLATES = {
    "jsgf": "#JSGF V1.0; grammar mine;\n{}",
    "abnf": "#ABNF 1.0;\nlanguage en; root $main; {}",
    "grxml": XML_TEMPLATE,
}


@pytest.fixture
def write_grammar(write_file):
    """Write rules after a header, so that they start on line 2, and return the path."""
    return lambda rules, format_name="jsgf": write_file(
        f"mine.{format_name}", FILE_TEMPLATES[format_name].format(rules)
    )


@pytest.fixture
def compile_grammar(write_grammar):
    return lambda rules, format_name="jsgf", **options: load_grammar(
        write_grammar(rules, format_name), **options
    )


@pytest.fixture
def get_priors():
    return lambda grammar: {" ".join(words): prior for words, prior in grammar.phrases()}
