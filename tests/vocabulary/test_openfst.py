"""FST import and export, and n-gram priors. Exported FSTs are read with plain pynini only."""

import gzip
import itertools
import math
import random

import pynini
import pytest
import pywrapfst

import fst_confuse as fc
from fst_confuse.grammar import load_grammar

PHRASES = ["wait for me", "weight four", "either way", "late for tea"]


@pytest.fixture(scope="module")
def model():
    return fc.Model(rules="connected")


@pytest.fixture(scope="module")
def export_directory(model, tmp_path_factory):
    directory, vocabulary = tmp_path_factory.mktemp("fsts"), model.compile(PHRASES)
    for arc_type in ("log64", "log", "standard"):
        vocabulary.export(directory / arc_type, arc_type)
    return directory


def read_fsts(directory, names):
    return [pynini.Fst.read(str(directory / f"{name}.fst")) for name in names]


def sum_path_weights(fst):
    return math.exp(-float(pynini.shortestdistance(fst, delta=1e-12, reverse=True)[fst.start()]))


def sqrt_weights(fst):
    return pynini.arcmap(fst, map_type="power", power=0.5)


def test_plain_pynini_reproduces_the_scores(model, export_directory):
    lexicon, rules, context_fst, channel, base_phone_fst, phone_weights = read_fsts(
        export_directory / "log64", "LRMCUW"
    )

    def compile_phones(text):
        words = pynini.accep(text, arc_type="log64", token_type=lexicon.input_symbols())
        return words @ lexicon @ rules

    def compile_channel_input(text):
        return compile_phones(text) @ context_fst

    def compile_channel_output(text):
        strings = pynini.arcmap(
            (compile_phones(text) @ base_phone_fst).project("output"), map_type="rmweight"
        )
        determinized = pynini.arcmap(strings, map_type="to_std").optimize()
        return pynini.arcmap(determinized, map_type="to_log64")

    def compute_inner_product(a, b):
        first, second = (
            compile_channel_input(text) @ phone_weights @ sqrt_weights(channel) for text in (a, b)
        )
        return sum_path_weights(first.arcsort("olabel") @ second.invert())

    for a, b in [("wait for", "late"), ("wait", "way"), ("tea", "me")]:
        pair = model.compare(a, b)
        assert sum_path_weights(
            compile_channel_input(a) @ channel @ compile_channel_output(b)
        ) == pytest.approx(pair.forward, rel=1e-5)
        overlap = compute_inner_product(a, b) / math.sqrt(
            compute_inner_product(a, a) * compute_inner_product(b, b)
        )
        assert overlap == pytest.approx(pair.bhattacharyya, rel=1e-5)


def test_plain_pynini_determinizes_the_lexicon_and_finds_a_shortest_path(export_directory):
    grammar, lexicon, plain_lexicon = read_fsts(
        export_directory / "standard", ["G", "L_disambig", "L"]
    )
    graph = pynini.determinize(lexicon @ grammar)
    assert graph.properties(pywrapfst.I_DETERMINISTIC, True) == pywrapfst.I_DETERMINISTIC
    words = plain_lexicon.input_symbols()
    assert set(graph.paths(output_token_type=words).ostrings()) == set(PHRASES)
    assert pynini.shortestpath(graph).project("output").string(words) in PHRASES
    assert pynini.determinize(lexicon).num_states() < lexicon.num_states()


def get_priors(vocabulary):
    phrases = vocabulary.phrases
    return dict(zip(phrases.texts, phrases.priors / phrases.priors.sum(), strict=True))


@pytest.mark.parametrize("arc_type", ["log64", "log", "standard"])
def test_exported_grammar_round_trips(arc_type, model, export_directory):
    reloaded = model.compile(export_directory / arc_type / "G.fst")
    assert get_priors(reloaded) == pytest.approx(dict.fromkeys(PHRASES, 0.25))
    actual, expected = (
        vocabulary.worst_pairs(1)[0].score for vocabulary in (reloaded, model.compile(PHRASES))
    )
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.fst", "0 1 go\n1 2 left 0.288\n1 2 right 1.386\n2"),
        ("G.txt", "0\t1\tgo\tgo\n1\t2\tleft\tleft\t0.288\n1\t3\tright\tright\n2\n3\t1.386\n"),
        ("g.att", "5 1 go 0\n1 2 left 0.288\n1 2 right 1.386\n2"),
        ("G.txt", "0 1 1 1\n1 2 2 2 0.288\n1 3 4 0 1.386\n3 2 3 3\n2"),
        ("G.txt", "0\t1\t4\t0\n1\t2\t1\t1\n2\t3\t2\t2\t0.288\n2\t3\t3\t3\t1.386\n3"),
        ("G.txt", "0 1 #0 <eps>\n1 2 go go\n2 3 left left 0.288\n2 3 right right 1.386\n3"),
        ("g.fst", "0 1 go 0\n1 2 up Infinity\n1 2 left 0.288\n1 2 right 1.386\n2"),
        ("g.fst", "0 1 !SIL\n1 2 go\n2 3 left 0.288\n2 3 right 1.386\n3 4 <unk>\n4"),
    ],
)
def test_grammar_in_att_text_format(name, text, write_file, model):
    write_file("words.txt", "<eps> 0\ngo 1\nleft 2\nright 3\n#0 4\n")
    expected = {"go left": 0.75, "go right": 0.25}
    assert get_priors(model.compile(write_file(name, text))) == pytest.approx(expected, abs=1e-3)


def test_binary_grammar_uses_symbol_table_in_same_directory(write_file, tmp_path):
    table = pywrapfst.SymbolTable.read_text(
        str(write_file("words.txt", "<eps> 0\ngo 40\nleft 41\n"))
    )
    pywrapfst.convert(pynini.accep("go left", token_type=table), "const").write(str(tmp_path / "G"))
    assert load_grammar(tmp_path / "G").words == ("go", "left")


def test_corrupt_fst_is_rejected(export_directory, write_file, tmp_path):
    serialized = pynini.accep("go").write_to_string()
    oversized = (
        serialized[:50] + (2**62).to_bytes(8, "little") + serialized[58:]
    )  # the number of states
    for content in (serialized[:-9], oversized, serialized.replace(b"vector", b"victor")):
        (tmp_path / "g.fst").write_bytes(content)
        with pytest.raises(fc.InputError, match=r"g\.fst: "):
            load_grammar(tmp_path / "g.fst")
    with pytest.raises(fc.InputError, match=r"g\.fst:2: "):
        load_grammar(write_file("g.fst", "0 1 go\n1 x left\n2"))
    with pytest.raises(fc.InputError, match=r"L\.fst: this is a transducer"):
        load_grammar(export_directory / "log" / "L.fst")


def test_list_of_numbers_is_not_parsed_as_an_fst(model, write_file):
    assert model.compile(write_file("v.txt", "0 1 2\n3 4 5\n6")).count == 3


@pytest.mark.parametrize("seed", range(4))
def test_priors_equal_ngram_sentence_probabilities(seed, model, write_file, tmp_path):
    rng, words = random.Random(seed), ["<s>", "go", "left", "<unk>", "</s>"]
    ngrams = {}
    for order in (1, 2, 3):
        for ngram in itertools.product(words, repeat=order):
            if order == 1 or (ngram[:-1] in ngrams and rng.random() < 0.5):
                log_probability, backoff = -rng.random(), -rng.random()
                ngrams[ngram] = (log_probability, backoff if order < 3 else 0)
    lines = ["\\data\\", "ngram 1=5", "ngram 2=1", "ngram 3=1"]
    for order, group in itertools.groupby(ngrams, len):
        lines.append(f"\\{order}-grams:")
        lines += [f"{ngrams[g][0]}\t{' '.join(g).upper()}\t{ngrams[g][1] or ''}" for g in group]
    (path := tmp_path / "lm.gz").write_bytes(gzip.compress("\n".join([*lines, "\\end\\"]).encode()))

    def get_log10_probability(ngram):
        if ngram in ngrams:
            return ngrams[ngram][0]
        return ngrams.get(ngram[:-1], (0, 0))[1] + get_log10_probability(ngram[1:])

    def get_sentence_probability(text):
        tokens = ("<s>", *text.replace("right", "<unk>").split(), "</s>")
        return 10 ** sum(
            get_log10_probability(tokens[max(0, n - 2) : n + 1]) for n in range(1, len(tokens))
        )

    grammar = write_file("g.gram", "public <a> = (go | left | right)+;")
    actual = get_priors(model.compile(grammar, max_words=4, priors=path))
    scale = sum(map(get_sentence_probability, actual))
    assert len(actual) == 120
    assert actual == pytest.approx(
        {text: get_sentence_probability(text) / scale for text in actual}
    )
    assert get_priors(model.compile(list(actual), priors=path)) == pytest.approx(actual)


def test_error_names_word_missing_from_ngram_model(model, write_file):
    path = write_file("lm.arpa", "\\data\\\nngram 1=1\n\\1-grams:\n-1 go\n\\end\\\n")
    with pytest.raises(fc.InputError, match="no 'stop' and no <unk>"):
        model.compile(["go", "stop"], priors=path)


def test_channel_fst_gets_default_deletions_unless_it_covers_all_phones(write_file, tmp_path):
    arcs = "0 0 p p 0.105\n0 0 p t 2.303\n0 0 t t 0.105\n0 0 t p 2.303\n0\n"
    fst_path = write_file("C.fst.txt", arcs)
    table_path = write_file("C.csv", "spoken,p,t\np,90,10\nt,10,90\n")
    actual, expected = (
        fc.Model(channel=path).compare("start", "star").score for path in (fst_path, table_path)
    )
    assert actual == pytest.approx(expected, rel=0.01)
    no_deletions = (["x", "y", "<eps>"], [[9, 1, 0], [1, 9, 0], [0, 0, 0]])
    lexicon = {"one": "x", "two": "x y"}
    fc.Model(lexicon=lexicon, channel=no_deletions).compile(["one", "two"]).export(tmp_path / "out")
    assert not fc.Model(lexicon=lexicon, channel=tmp_path / "out/C.fst").compare("one", "two").score


def test_transducer_in_text_format_is_rejected(write_file, model):
    with pytest.raises(fc.InputError, match="transducer"):
        model.compile(write_file("g.fst", "0 1 go GO_CMD\n0 1 stop STOP_CMD\n1\n"))


def test_string_map_is_a_lexicon_in_either_direction():
    strings = pynini.string_map([("blorp", "b l ao1 r p"), ("plorb", "p l ao1 r b")])
    for fst in strings, pynini.invert(strings):
        assert fc.Model(lexicon=fst).compare("blorp", "{b l ao1 r p}").homophones


def test_partial_channel_with_deletions_gets_default_insertions(write_file, caplog):
    arcs = "0 0 w w 0.36\n0 0 w l 1.2\n0 0 p p 0.1\n0 0 p <eps> 2.35\n0\n"
    assert fc.Model(channel=write_file("C.fst.txt", arcs)).channel.insertion.sum() > 0.01
    assert "no arc deletes w" in caplog.text
