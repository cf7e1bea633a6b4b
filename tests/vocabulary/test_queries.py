"""Nearest-phrase, worst-pair and matrix queries on phrase lists."""

import numpy as np
import pynini
import pytest

import fst_confuse as fc
from fst_confuse.phrases.word_alignment import get_difference
from fst_confuse.vocabulary import nearest
from generators.random_inputs import SCORES, build_random_model

model = fc.Model()
DISTRACTORS = ["open window", "close door", "next page", "scroll down", "phone home", "nice dream"]


def get_text_sets(pairs):
    return [{pair.a, pair.b} for pair in pairs]


@pytest.mark.parametrize("pair", [("phones hide", "phone side"), ("ice cream", "I scream")])
def test_phrases_compare_across_word_boundaries(pair):
    vocabulary = model.compile([*DISTRACTORS, *pair])
    assert get_text_sets(vocabulary.worst_pairs(1)) == [set(pair)]
    assert vocabulary.nearest(pair[0])[0].phrase == pair[1]


@pytest.mark.parametrize("score", SCORES)
def test_homophones_come_first_under_every_score(score):
    words = ["fin", "thin", "for", "bee", "read", "vee", "four", "red"]
    pairs = model.compile(words).worst_pairs(4, score=score)
    assert sorted(map(sorted, get_text_sets(pairs[:2]))) == [["for", "four"], ["read", "red"]]
    assert [pair.homophones for pair in pairs] == [True, True, False, False]
    assert model.compile(words).nearest("four", score=score)[0][::2] == ("for", True)


def test_duplicate_lines_are_merged():
    vocabulary = model.compile(["stop", "Stop", "go", "stop!"])
    assert vocabulary.count == 2
    assert get_text_sets(vocabulary.worst_pairs()) == [{"stop", "go"}]


def test_same_text_with_two_meanings_is_the_worst_pair():
    entries = [fc.Entry("next", "song"), fc.Entry("next", "page"), fc.Entry("text")]
    (worst,) = model.compile(entries).worst_pairs(1)
    assert (worst.a, worst.b, worst.homophones) == ("next", "next", True)


def test_synonyms_are_excluded_from_results():
    by_meaning = model.compile([fc.Entry("yes", "y"), fc.Entry("yeah", "y"), fc.Entry("no")])
    by_sets = model.compile(["say yes", "say yeah", "say no"], synonyms=[["yes", "yeah"]])
    assert len(by_meaning.worst_pairs()) == len(by_sets.worst_pairs()) == 2
    assert [rival.phrase for rival in by_meaning.nearest("yes")] == ["no"]
    assert [rival.phrase for rival in by_sets.nearest("say yes", 1)] == ["say no"]


@pytest.mark.parametrize("score", SCORES)
def test_nearest_and_worst_pairs_agree_with_the_matrix(score):
    vocabulary = model.compile(list(model.compile("alpha-digits").phrases.texts))
    matrix = vocabulary.matrix(score)
    off_diagonal = np.where(np.eye(vocabulary.count), 0, matrix.scores)
    for row, rivals in enumerate(vocabulary.nearest_each(top=3, score=score)):
        assert [rival.score for rival in rivals] == pytest.approx(
            -np.sort(-off_diagonal[row])[:3], 1e-4, 0
        )
    texts, worst = vocabulary.phrases.texts, {}
    for a, b in np.ndindex(off_diagonal.shape):
        words = get_difference(tuple(texts[a].split()), tuple(texts[b].split()))
        worst[words] = max(worst.get(words, 0), off_diagonal[a, b])
    pairs = vocabulary.worst_pairs(20, score=score)
    expected = [worst[pair.difference] for pair in pairs]
    assert len({pair.difference for pair in pairs}) == 20
    assert [pair.score for pair in pairs] == pytest.approx(expected, 1e-4, 0)
    one_word_scores = [value for (a, b), value in worst.items() if len(a) == len(b) == 1]
    assert sum(value > pairs[-1].score * 1.0001 for value in one_word_scores) < 20


def test_batching_preserves_results_and_query_order(monkeypatch):
    vocabulary = model.compile("nato")
    expected = list(vocabulary.nearest_each(top=2))
    monkeypatch.setattr(nearest, "_RESULTS_PER_BATCH", 70)
    assert list(vocabulary.nearest_each(top=2)) == expected
    assert [rivals.query for rivals in expected] == list(vocabulary.phrases.texts)


def test_against_gives_only_cross_vocabulary_pairs():
    new, old = model.compile(["fine", "vine"]), model.compile(["find", "zebra"])
    pairs = new.worst_pairs(against=old)
    assert len(pairs) == 4
    assert (pairs[0].a, pairs[0].b) == ("fine", "find")
    assert new.matrix(against=old).columns == ["find", "zebra"]


def test_forms_option_gives_a_row_per_pronunciation():
    matrix = model.compile(["zero", "one"]).matrix("dp", forms=True, normalize=True)
    assert matrix.rows == ["zero /z ih r ow/", "zero /z iy r ow/", "one"]
    assert matrix.scores.sum(axis=1) == pytest.approx(1)


def test_a_pynini_acceptor_is_a_vocabulary():
    vocabulary = model.compile(pynini.union("wait", "eight") + " " + pynini.union("now", "later"))
    assert vocabulary.count == 4
    assert vocabulary.nearest("wait now")[0].phrase == "eight now"


def test_notebook_html_escapes_user_text():
    vocabulary = model.compile(["<script>", "scrip"])
    results = vocabulary.check(), vocabulary.matrix(), vocabulary.nearest("scrip")
    for page in (result._repr_html_() for result in results):
        assert "&lt;script&gt;" in page
        assert "<script>" not in page


def test_oversized_matrix_is_rejected_before_scoring():
    with pytest.raises(fc.LimitError, match="use check or nearest"):
        model.compile("callsigns").matrix()


def test_adjacent_deletion_and_insertion_display_as_a_substitution():
    assert model.compare("call mom", "call tom").sounds == "k ao l [m|t] aa m"
    assert model.compare("golf five", "golf nine").sounds.endswith("l f [f|n] ay [v|n]")


def test_dictionary_vocabulary_supplies_its_own_pronunciations():
    british = model.compile("cox2004")
    assert {word.origin for word in british.compiler.words} == {"cox2004"}
    assert british.nearest("four", 1)[0].score == (
        fc.Model(lexicon="cox2004").compile("cox2004").nearest("four", 1)[0].score
    )


def test_english_dictionary_is_rejected_for_custom_phones(tmp_path):
    with pytest.raises(fc.InputError, match="--in FILE"):
        build_random_model(tmp_path, 0)[0].compile("en-us")


@pytest.mark.parametrize(
    "call",
    [
        lambda vocabulary: vocabulary.matrix(against=["late"]),
        lambda vocabulary: vocabulary.check(against="digits"),
        lambda vocabulary: fc.suggest(vocabulary, "open valve"),
        lambda _: fc.simulate("digits"),
        lambda _: fc.misheard(fc.Model(), "gate"),
    ],
)
def test_non_vocabulary_argument_error_suggests_compile(call):
    with pytest.raises(fc.InputError, match="compile"):
        call(fc.Model().compile(["gate", "wait"]))


@pytest.mark.parametrize("name", ["hash", "pound"])
def test_number_sign_is_verbalized_as_hash_and_pound(name):
    assert fc.Model().compare("press #", f"press {name}").homophones
