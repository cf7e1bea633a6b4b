import pytest

import fst_confuse as fc
from fst_confuse.analysis.misheard import misheard, misheard_each
from fst_confuse.decoding.lm_scoring import HUMAN_LM_WEIGHTS

WORDS = ["fine", "find", "fined", "vine", "thine", "sign", "the", "five", "finn", "phone", "mine"]


@pytest.fixture(scope="module")
def model():
    return fc.Model()


def get_texts(hypotheses):
    return [hypothesis.phrase for hypothesis in hypotheses]


def test_score_is_the_phonetic_score_times_the_lm_factors(model):
    def compute_expected_score(word):
        relative_zipf = min(
            model.language.get_zipf_frequencies([word])[0] - HUMAN_LM_WEIGHTS.max_zipf, 0
        )
        unfamiliar_factor = (
            HUMAN_LM_WEIGHTS.unfamiliar_factor if word in ("fined", "thine", "finn") else 1
        )
        phonetic_score = model.compare("fine", word).bhattacharyya
        return (
            phonetic_score
            * 10 ** (HUMAN_LM_WEIGHTS.unigram_scale * relative_zipf)
            * unfamiliar_factor
        )

    result = misheard(model.compile(WORDS), "fine", top=99)
    assert get_texts(result) == sorted(WORDS[1:], key=compute_expected_score, reverse=True)
    assert [hypothesis.score for hypothesis in result] == pytest.approx(
        list(map(compute_expected_score, get_texts(result)))
    )


def test_priors_replace_word_frequency(model):
    entries = [fc.Entry("find", prior=1), fc.Entry("fined", prior=50)]
    assert get_texts(misheard(model.compile(["fined", "find"]), "fine")) == ["find", "fined"]
    assert get_texts(misheard(model.compile(entries), "fine")) == ["fined", "find"]


def test_homophones_are_marked_and_synonyms_excluded(model):
    vocabulary = model.compile(WORDS, synonyms=[["find", "fine"]])
    result = {
        hypothesis.phrase: hypothesis.homophone for hypothesis in misheard(vocabulary, "find")
    }
    assert result["fined"] and not result["five"] and "fine" not in result


def test_batch_results_equal_single_query_results(model):
    vocabulary = model.compile(WORDS)
    batch_results = misheard_each(vocabulary, WORDS, 3, workers=2)
    assert list(batch_results) == [misheard(vocabulary, word, 3) for word in WORDS]


def test_lattice_search_agrees_with_enumeration(model, write_file):
    digit = "(one | two | three | four | five | seven | nine)"
    text = f"#JSGF V1.0; grammar g; public <g> = {digit * 4};"
    grammar = model.compile(write_file("four.gram", text))
    assert grammar.grammar_search
    searched, enumerated = (
        misheard(vocabulary, "five two nine one", 5)
        for vocabulary in (grammar, model.compile(list(grammar.phrases.texts)))
    )
    assert get_texts(searched) == get_texts(enumerated)
    assert [hypothesis.score for hypothesis in searched] == pytest.approx(
        [hypothesis.score for hypothesis in enumerated]
    )


def test_hypotheses_cross_word_boundaries(model):
    result = misheard(model.compile("everyday"), "ice cream", 20)
    assert "eye scream" in get_texts(result) and not result.exact


def test_misheard_command(cli, cli_json, write_file):
    words = write_file("words.txt", "\n".join(WORDS))
    (result,) = cli_json("misheard", "--queries", "-", "--in", words, "--top", 2, stdin="fine\n")
    assert result["query"] == "fine" and len(result["rivals"]) == 2
    assert result["rivals"][0]["phrase"] == "find"
    failure = cli("misheard", "zzqx", "--in", words, "--no-guess", "--format", "json", code=2)
    assert "zzqx" in failure.stderr and not failure.stdout


@pytest.fixture(scope="module")
def dictionary():
    return fc.Model(channel="recogniser").compile("en-us")


@pytest.mark.parametrize(
    "spoken, heard",
    [
        ("sun room", "sunroom"),
        ("headwind", "head wind"),
        ("turn on the light", "turn on light"),
        ("wreck a nice", "recognize"),
        ("meet me at ate", "meet me at eight"),
    ],
)
def test_words_are_merged_split_deleted_and_substituted(dictionary, spoken, heard):
    result = get_texts(misheard(dictionary, spoken, 50))
    assert heard in result and spoken not in result


def test_long_phrase_is_a_homophone_only_if_every_edit_is(dictionary):
    def find_homophones(spoken):
        return {
            hypothesis.phrase
            for hypothesis in misheard(dictionary, spoken, 100)
            if hypothesis.homophone
        }

    result = find_homophones("won of the people that we no")
    assert {"one of the people that we know", "one of the people that we no"} <= result
    assert "one of the people that we now" not in result
