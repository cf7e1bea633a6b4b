import pytest

import fst_confuse as fc
from fst_confuse.analysis.wake import wake

PASSING, FAILING = ("hey siri", "alexa", "okay google", "okay zuma"), ("yesterday", "okay", "echo")


@pytest.fixture(scope="module")
def results():
    return {result.phrase: result for result in wake(*FAILING, *PASSING, top=50)}


@pytest.fixture(scope="module")
def model():
    return fc.Model(channel="recogniser")


def get_trigger_texts(result):
    return [trigger.phrase for trigger in result.triggers]


def test_common_words_fail_and_rank_last(results):
    assert set(list(results)[-3:]) == set(FAILING)
    assert {phrase for phrase, result in results.items() if result.passed} == set(PASSING)
    assert "itself occurs in everyday speech" in results["yesterday"].reason


def test_common_word_in_a_wake_word_gives_a_warning(results):
    (warning,) = results["okay zuma"].warnings
    assert '"okay"' in warning and not results["alexa"].warnings


def test_triggers_match_within_and_across_words(results):
    assert "located" in get_trigger_texts(results["okay"])
    assert "a series" in get_trigger_texts(results["hey siri"])


def test_exposure_is_independent_of_top(results):
    (result,) = wake("alexa", top=1_500)
    assert result.exposure == results["alexa"].exposure and len(result.triggers) == 1_500


def test_vocabulary_phrases_match_partly_and_when_repeated(model):
    (result,) = wake("koko", within=model.compile(["stop", "{k ow1}", "hot cocoa please"]))
    assert get_trigger_texts(result) == ["hot cocoa please", "{k ow1} {k ow1}", "stop"]
    assert result.triggers[0].likeness > 0.9  # the surrounding words have no cost


def test_similar_command_fails_the_wake_word(model):
    safe, unsafe = (
        wake("hey jarvis", within=model.compile(["lights on", other]))[0]
        for other in ("play jazz", "say jarvis cocker")
    )
    assert safe.passed and not unsafe.passed and "jarvis cocker" in unsafe.reason


def test_identical_command_fails_the_wake_word(model):
    (result,) = wake("hey jarvis", within=model.compile(["lights on", "Hey Jarvis"]))
    assert not result.passed and result.triggers[0].likeness == 1


def test_fixed_expressions_fail():
    expressions = (
        "thank you very much",
        "wait a minute",
        "nice to meet you",
        "see you later",
        "oh my god",
    )
    assert not any(result.passed for result in wake(*expressions))


def test_common_word_fails_despite_a_dissimilar_vocabulary(model):
    assert not wake("yesterday", within=model.compile(["lights on"]))[0].passed


@pytest.mark.parametrize(
    "texts, options",
    [((), {}), ([""], {}), (["go " * 11], {}), (["hey"], {"fail_above": 0}), (["hey"], {"top": 0})],
)
def test_invalid_input_is_rejected(texts, options):
    with pytest.raises(fc.ConfuseError):
        wake(*texts, **options)


def test_wake_command(cli, cli_json):
    result = cli_json("wake", "okay", "hey jarvis", "--top", 2)
    assert result["passed"] and result["phrase"] == "hey jarvis"
    assert result["others"][0]["triggers"][0]["phrase"] == "okay"
    assert "FAIL" in cli("wake", "okay", "--fail-above", 10, code=1).stdout
