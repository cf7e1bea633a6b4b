import itertools

import pytest

from fst_confuse import Entry, Model
from fst_confuse.design import suggest, suggest_changes
from fst_confuse.design.thesaurus import load_thesaurus
from fst_confuse.design.word_properties import count_syllables
from fst_confuse.lexicon.frequency import load_familiar_words

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@pytest.fixture(scope="module")
def model():
    return Model()


def compute_max_score(model, texts, competitors):
    return model.compile(texts).matrix(against=model.compile(competitors)).scores.max()


def get_candidate_pairs(advice):
    return {
        suggestion.phrase: suggestion.after
        for suggestion in advice.suggestions
        if suggestion.origin == "yours"
    }


def test_each_replacement_has_its_true_worst_competitor(model):
    advice = suggest("nine", model.compile("digits"), candidates=["fine", "nina"], by_sound=True)
    assert (advice.throughout, advice.exact) == (False, True)
    assert advice.before.score == pytest.approx(
        compute_max_score(model, ["nine"], DIGITS[:9]), 1e-4
    )
    scores = [suggestion.after.score for suggestion in advice.suggestions]
    expected = [
        compute_max_score(model, [suggestion.phrase], DIGITS[:9])
        for suggestion in advice.suggestions
    ]
    assert scores == pytest.approx(expected, 1e-4)
    assert {suggestion.origin for suggestion in advice.suggestions} == {"yours", "synonym", "sound"}
    assert [
        suggestion.phrase
        for suggestion in advice.suggestions
        if suggestion.after.score > advice.before.score
    ] == ["fine"]


def test_distinct_word_is_the_best_in_the_pool(model):
    advice = suggest("nine", model.compile("digits"), syllables=1, top=1)
    monosyllables = [
        word
        for word in load_familiar_words()
        if set(count_syllables(model.lexicon.word(word))) == {1}
    ]
    scores = (
        model.compile(monosyllables).matrix(against=model.compile(DIGITS[:9])).scores.max(axis=1)
    )
    (result,) = (
        suggestion.phrase for suggestion in advice.suggestions if suggestion.origin == "sound"
    )
    assert result == monosyllables[scores.argmin()]


def test_distinct_word_replaces_only_the_differing_word(model):
    advice = suggest(
        "turn on the light",
        model.compile(["turn on the light", "turn off the light"]),
        by_sound=True,
    )
    by_sound = [
        suggestion.phrase.split()
        for suggestion in advice.suggestions
        if suggestion.origin == "sound"
    ]
    assert by_sound
    assert all([words[0], *words[2:]] == ["turn", "the", "light"] for words in by_sound)


def test_synonyms_do_not_compete_but_existing_phrases_do(model):
    entries = [Entry("yes", "agree"), Entry("yet", "agree"), Entry("less"), Entry("four")]
    advice = suggest("yes", model.compile(entries), candidates=["yet", "less", "for"])
    assert advice.before.b == "less"
    assert {text: pair.homophones for text, pair in get_candidate_pairs(advice).items()} == {
        "yet": False, "less": True, "for": True,
    }  # fmt: skip
    assert {suggestion.phrase for suggestion in advice.suggestions[1:3]} == {"less", "for"}


def test_text_with_two_meanings_competes_with_itself(model):
    advice = suggest("play", model.compile([Entry("play", "music"), Entry("play", "film")]))
    assert advice.before.homophones
    assert advice.suggestions[0].phrase == "put on"


def test_new_phrase_gets_its_worst_competitor(model):
    advice = suggest("heaven", model.compile("digits"))
    assert advice.before.b == "seven"


def test_word_is_replaced_throughout_a_list(model):
    phrases = [" ".join(words) for words in itertools.product(DIGITS, repeat=2)]
    advice = suggest("Nine", model.compile(phrases), candidates="niner", top=1)
    with_word = [phrase for phrase in phrases if "nine" in phrase]
    without_word = [phrase for phrase in phrases if "nine" not in phrase]
    changed = [phrase.replace("nine", "niner") for phrase in with_word]
    assert (advice.throughout, advice.exact) == (True, True)
    assert advice.before.score == pytest.approx(
        compute_max_score(model, with_word, without_word), 1e-4
    )
    assert get_candidate_pairs(advice)["niner"].score == pytest.approx(
        compute_max_score(model, changed, without_word), 1e-4
    )


@pytest.fixture(scope="module")
def pin_vocabulary(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("pins") / "pins.gram"
    rules = f"public <pin> = <d> <d> <d> <d>; <d> = {' | '.join(DIGITS)};"
    path.write_text(f"#JSGF V1.0; grammar pins; {rules}")
    vocabulary = model.compile(path)
    assert vocabulary.grammar_search
    return vocabulary


def test_word_is_replaced_throughout_a_searched_grammar(model, pin_vocabulary):
    advice = suggest("nine", pin_vocabulary, candidates=["niner", "five"], top=1)
    without_word = [" ".join(words) for words in itertools.product(DIGITS[:9], repeat=4)]
    assert (advice.throughout, advice.exact) == (True, False)
    for word, pair in (("nine", advice.before), ("niner", get_candidate_pairs(advice)["niner"])):
        assert word in pair.a.split()
        assert pair.score == pytest.approx(compute_max_score(model, [pair.a], without_word), 1e-4)
    assert get_candidate_pairs(advice)["five"].homophones


def test_phrase_of_a_searched_grammar_is_replaced(pin_vocabulary):
    advice = suggest(
        "1 2 3 9", pin_vocabulary, candidates=["one two three four", "one two three nine now"]
    )
    assert advice.before.b == pin_vocabulary.nearest("one two three nine", 1)[0].phrase
    assert get_candidate_pairs(advice)["one two three four"].homophones
    assert get_candidate_pairs(advice)["one two three nine now"].b != "one two three nine"


def suggest_texts(model, phrase, *others, **options):
    advice = suggest(phrase, model.compile([phrase, *others]), **options)
    return [suggestion.phrase for suggestion in advice.suggestions]


@pytest.mark.parametrize(
    ("phrase", "competitor", "paraphrase"),
    [
        ("turn off the light", "turn on the light", "shut down the light"),
        ("turn the light off", "turn the light on", "shut down the light"),
        ("turn it off", "turn it on", "shut it down"),
        ("lights on", "lights off", "activate lights"),
        ("is the fan on", "is the fan off", "is the fan running"),
        ("wait fifteen days", "wait fifty days", "wait one five days"),
        ("wait 15 days", "wait 50 days", "wait one five days"),
        ("channel twenty five", "channel twenty nine", "channel two five"),
        ("open the shades", "open the shapes", "open the blinds"),
        ("play a song", "play a gong", "play a tune"),
        ("set a timer", "set a time", "set a countdown"),
        ("Turn off the LED", "Turn on the LED", "shut down the LED"),
        ("queen to d4", "queen to b4", "queen to delta 4"),
        ("set it to eight", "set it to eighty", "set it to zero eight"),
        ("plan b", "plan d", "plan bravo"),
        ("show the chute", "show the suit", "show the parachute"),
    ],
)
def test_paraphrases_preserve_meaning_and_syntax(model, phrase, competitor, paraphrase):
    assert paraphrase in suggest_texts(model, phrase, competitor)


@pytest.mark.parametrize(
    ("phrase", "competitor", "expected"),
    [
        ("wait forty two seconds", "wait forty seconds", []),
        ("heat to twenty degrees", "heat to twenty two degrees", ["heat to two zero degrees"]),
        ("dial two four", "dial two forty", []),
    ],
)
def test_number_keeps_its_value_and_unit(model, phrase, competitor, expected):
    assert suggest_texts(model, phrase, competitor) == expected


def test_only_differing_words_are_replaced_and_only_by_synonyms(model):
    advice = suggest(
        "turn on the light", model.compile(["turn on the light", "turn off the light"])
    )
    assert {suggestion.origin for suggestion in advice.suggestions} == {"synonym"}
    assert all(suggestion.phrase.endswith(" the light") for suggestion in advice.suggestions)
    assert advice.suggestions[0].after.min_error <= advice.before.min_error / 2


def test_paraphrase_is_scored_against_the_whole_vocabulary(model):
    vocabulary = model.compile(["turn on the fan", "turn off the fan", "deactivate the fan"])
    competitors = {
        suggestion.phrase: suggestion.after.b
        for suggestion in suggest("turn on the fan", vocabulary).suggestions
    }
    assert competitors["activate the fan"] == "deactivate the fan"


def test_fillers_are_added_to_the_competitor_too(model):
    advice = suggest("nine", model.compile("digits"), candidates=["number nine", "nine please"])
    assert {pair.b for pair in get_candidate_pairs(advice).values()} == {
        "number five",
        "five please",
    }


def test_vocabulary_paraphrases_rank_first(model):
    entries = [Entry("yes", "agree"), Entry("go ahead", "agree"), Entry("less", "lower")]
    assert suggest("yes", model.compile(entries)).suggestions[0][:2] == ("go ahead", "vocabulary")
    with_sets = model.compile(["mark bat", "mark pat"], synonyms=[["bat", "club"]])
    assert suggest("mark bat", with_sets).suggestions[0][:2] == ("mark club", "vocabulary")


def test_project_paraphrases_are_found_and_a_letter_may_have_another_meaning(model, write_file):
    intents = {"deny": ["n", "never", "nevr"], "greet": ["m", "good morning"]}
    text = "nlu:\n" + "".join(
        f"- intent: {name}\n  examples: |\n" + "".join(f"    - {example}\n" for example in examples)
        for name, examples in intents.items()
    )
    advice = suggest("n", model.compile(write_file("nlu.yml", text)))
    assert [suggestion[:2] for suggestion in advice.suggestions] == [("never", "vocabulary")]


def test_open_slot_keeps_its_placeholder(model, write_file):
    path = write_file("mail.talon", "lock <user.text>: key(a)\nunlock <user.text>: key(b)\n")
    vocabulary = model.compile(path)
    (change,) = suggest_changes(vocabulary).changes
    assert change.after.a.endswith(" <text>")
    advice = suggest("lock <text>", vocabulary)
    assert not advice.new
    assert advice.suggestions[0].after.first.tokens == ("secure", "<text>")


def test_replacing_a_particle_throughout_replaces_its_verb(model):
    phrases = [
        f"turn {state} the {device}" for state in ("on", "off") for device in ("fan", "light")
    ]
    advice = suggest("off", model.compile(phrases))
    assert advice.changes["shut down"] == (("turn off", "shut down"),)
    after = next(
        suggestion.after for suggestion in advice.suggestions if suggestion.phrase == "shut down"
    )
    changed = ["shut down the fan", "shut down the light"]
    assert after.score == pytest.approx(compute_max_score(model, changed, phrases[:2]), 1e-4)


def test_spelling_alphabet_keeps_its_initials(model):
    assert "B for bravo" in [
        suggestion.phrase for suggestion in suggest("B", model.compile("letters")).suggestions
    ]
    result = suggest("mike", model.compile("nato"), top=3).suggestions
    assert [suggestion.phrase[0] for suggestion in result] == ["m"] * 3


def test_word_that_means_a_letter_gets_its_code_word(model):
    vocabulary = model.compile([Entry("near", "n"), Entry("fear", "f"), Entry("go")])
    assert [suggestion.phrase for suggestion in suggest("near", vocabulary).suggestions] == [
        "november"
    ]


def test_command_thesaurus_words_are_in_the_lexicon(model):
    texts = {
        text
        for entry in load_thesaurus("commands").entries.values()
        for replacements in entry.values()
        for text in replacements
    }
    words = {word for text in texts for word in text.split()}
    assert [word for word in words if not model.lexicon.is_known(word)] == ["unpause"]


COMMANDS = "turn on the fan\nturn off the fan\nwait fifteen days\nwait fifty days\nzorp\nzorb\n"


def test_one_change_for_each_failing_difference_makes_the_check_pass(model):
    phrases = COMMANDS.splitlines()
    vocabulary = model.compile(phrases)
    result = suggest_changes(vocabulary)
    assert {change.before.difference for change in result.changes} == {
        pair.difference for pair in vocabulary.check().failures
    }
    (unresolved,) = (change for change in result.changes if not change.after)
    assert unresolved.before.difference == (("zorb",), ("zorp",))
    changed = {change.before.a: change.after.a for change in result.changes if change.after}
    assert len(changed) == 2
    assert model.compile([changed.get(phrase, phrase) for phrase in phrases[:4]]).check().passed


def test_two_meanings_never_get_the_same_replacement(model):
    result = suggest_changes(
        model.compile(["delete", "deplete", "remove", "reprove"]), fail_above=0.002
    )
    replacements = {change.before.a: change.after.a for change in result.changes if change.after}
    assert len(set(replacements.values())) == len(replacements) > 1


def test_suggest_command_for_a_whole_check(cli, cli_json, write_file):
    arguments = "suggest", "--in", write_file("commands.txt", COMMANDS)
    assert "no wording found for" in cli(*arguments).stdout
    result = cli_json(*arguments, "--accepted", write_file("accepted.csv", "zorp,zorb\n"))
    assert [change["passes"] for change in result["changes"]] == [True, True]
    assert all("commands.txt:" in change["place"] for change in result["changes"])
    assert len(cli_json(*arguments, "--top", 1)["changes"]) == 1
    assert (
        "nothing to change"
        in cli("suggest", "--in", write_file("ok.txt", "stop\nnext page\n")).stdout
    )
    assert "need a PHRASE" in cli(*arguments, "--try", "halt", code=2).stderr


def test_other_language_gets_digit_paraphrases_and_a_thesaurus_note(cli, write_file):
    path = write_file("de.txt", "fünfzehn Minuten\nfünfzig Minuten\n")
    stdout = cli("suggest", "fünfzehn Minuten", "--in", path, "--language", "de").stdout
    assert "eins fünf Minuten" in stdout
    assert "no thesaurus for German" in stdout


def test_suggest_command_lists_distinct_words_only_on_request(cli, cli_json, write_file):
    arguments = "suggest", "nine", "--in", "digits", "--try-from", write_file("mine.txt", "nina\n")
    assert "chosen by sound alone" not in cli(*arguments).stdout
    result = cli_json(*arguments, "--top", 1, "--by-sound")
    assert [record["origin"] for record in result["suggestions"]] == ["yours", "synonym", "sound"]
    assert result["suggestions"][0]["min_error"] < result["before"]["min_error"]


@pytest.mark.parametrize(
    ("phrases", "arguments", "message"),
    [
        ("stop", ["stop"], "no competitor"),
        ("call home\ncall work", ["call"], "distinguishes no two"),
        ("call home\ncall work", ["dial", "--throughout"], "has no word"),
        ("call home\ncall work", ["call home", "--top", "0"], "--top"),
    ],
)
def test_invalid_request_error_names_the_cause(cli, write_file, phrases, arguments, message):
    assert (
        message in cli("suggest", *arguments, "--in", write_file("v.txt", phrases), code=2).stderr
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [("c.txt", "turn on lights\nturn off lights\n"),
     ("c.gram", "#JSGF V1.0;\ngrammar c;\npublic <c> = turn (on | off) lights;\n")],
)  # fmt: skip
def test_phrase_missing_from_the_vocabulary_is_reported_as_new(cli, model, write_file, name, text):
    path = write_file(name, text)
    assert "a phrase to add" in cli("suggest", "turn off", "--in", path, "--top", 1).stdout
    for known in ("Turn off lights", "off"):
        assert not suggest(known, model.compile(path), top=1).new
