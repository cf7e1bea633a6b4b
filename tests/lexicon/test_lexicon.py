import itertools
import json
import math
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import wordfreq

from fst_confuse import fsts
from fst_confuse.errors import InputError
from fst_confuse.lexicon import BUILT_IN_LEXICONS, Lexicon, list_headwords
from fst_confuse.lexicon.dictionaries import BuiltInDictionary
from fst_confuse.lexicon.frequency import get_english_zipf
from fst_confuse.lexicon.transducer import lexicon_fst
from fst_confuse.phones import Alphabet


def get_pronunciations(lexicon, token):
    return [" ".join(phones) for phones in lexicon.word(token).forms]


def test_american_entries():
    lexicon = Lexicon()
    assert get_pronunciations(lexicon, "the") == ["dh ax0", "dh ah1", "dh iy0"]
    assert get_pronunciations(lexicon, "a.") == ["ey1"]
    assert get_pronunciations(lexicon, "'bout") == ["b aw1 t"]
    assert get_pronunciations(lexicon, "x-ray") == ["eh1 k s r ey2"]
    assert len(get_pronunciations(lexicon, "the")) == 3


def test_british_entries_come_before_american():
    lexicon = Lexicon(["en-gb"])
    assert [get_pronunciations(lexicon, token) for token in ("car", "hair", "hot", "z", "a.")] == [
        ["k aa1"], ["hh ea1"], ["hh oh1 t"], ["z eh1 d"], ["ey1"],
    ]  # fmt: skip
    assert get_pronunciations(lexicon, "Z.") == get_pronunciations(lexicon, "z")
    assert lexicon.word("aardema").origin == "en-us"


def test_cox2004_entries():
    lexicon = Lexicon(["cox2004"])
    words = lexicon.words(list_headwords("cox2004"))
    assert len(words) == 36
    with_two_pronunciations = [word.text for word in words if len(word.forms) == 2]
    assert with_two_pronunciations == ["four", "oscar", "papa", "quebec", "sierra", "victor"]
    assert (
        get_pronunciations(lexicon, "x-ray")
        == get_pronunciations(lexicon, "xray")
        == ["eh k s r ey"]
    )
    assert get_pronunciations(lexicon, "bravo") + get_pronunciations(lexicon, "india") == [
        "b r aa v ow",
        "ih n d ia",
    ]


@pytest.mark.parametrize("name", BUILT_IN_LEXICONS)
def test_every_headword_has_its_own_entry_in_english_phones(name):
    lexicon = Lexicon([name], guess=False)
    words = lexicon.words(list_headwords(name))
    assert {word.origin for word in words} == {name}
    phone_set = {phone for word in words for phones in word.forms for phone in phones}
    assert phone_set <= set(lexicon.alphabet.base_phones) - {"ah0"}


@pytest.mark.parametrize("name", BUILT_IN_LEXICONS)
def test_binary_search_agrees_with_the_index(name):
    index, dictionary = BuiltInDictionary(name).index, BuiltInDictionary(name)
    headwords = list(index)
    sample = [headwords[0], headwords[-1], *random.Random(0).choices(headwords, k=500)]
    for token in ["", "~", "é", "\t", *sample, *(word[:-1] for word in sample)]:
        word = dictionary.get(token)
        assert (word and "\t".join(map(" ".join, word.forms))) == index.get(token)
    assert "index" not in vars(dictionary)


def test_listed_words_need_neither_numpy_nor_g2p():
    code = (
        "import sys; from fst_confuse.lexicon import Lexicon; lexicon = Lexicon();"
        "lexicon.words(lexicon.split('Wait, eight!'));"
        "print(*{'numpy', 'pynini', 'unicode_rbnf', 'fst_confuse.lexicon.g2p'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


def test_the_first_source_with_a_word_gives_all_its_pronunciations(write_file):
    first, second = (
        write_file("1.dict", "the dh iy1"),
        write_file("2.dict", "the z ax\n9 n ay1 n er0"),
    )
    lexicon = Lexicon([first, second])
    assert get_pronunciations(lexicon, "the") == ["dh iy1"]
    origins = [word.origin for word in lexicon.words(lexicon.split("The 9 lives"))]
    assert origins == [str(first), str(second), "en-us"]


def test_user_headwords_are_not_split(write_file):
    text = "C++ s iy1 p iy1\nrésumé r eh1 z ax0 m ey2\nSan Remo\ts ae1 n\nмир m ih1 r\na ah\na aa1"
    lexicon = Lexicon([write_file("my.dict", text)])
    assert lexicon.split("(C++), Résumé: san remo МИР") == ("c++", "résumé", "san_remo", "мир")
    assert get_pronunciations(lexicon, *lexicon.split("A")) == ["aa1"]


def test_a_custom_phone_set_is_used_verbatim(write_file):
    alphabet = Alphabet(("x", "y", "AH0", "1"))
    lexicon = Lexicon([write_file("my.dict", "a x y\nb 0.5 1 AH0\nB y\n2 x")], alphabet=alphabet)
    assert [word.forms for word in lexicon.words(lexicon.split("A b, 2 {y x} a"))] == [
        (("x", "y"),), (("1", "AH0"), ("y",)), (("x",),), (("y", "x"),), (("x", "y"),),
    ]  # fmt: skip
    with pytest.raises(InputError, match="no lexicon has 'wait'"):
        lexicon.word("wait")
    with pytest.raises(InputError, match=r"bad\.dict:2: 'z' is not one of the channel's phones"):
        Lexicon([write_file("bad.dict", "a x\nb x z")], alphabet=alphabet)
    with pytest.raises(InputError, match="needs the English phones"):
        Lexicon(["en-us"], alphabet=alphabet)


def test_an_unknown_source_lists_the_built_in_ones():
    with pytest.raises(InputError, match="en-us, en-gb, cox2004"):
        Lexicon(["en-au"])


def test_a_stored_or_pickled_lexicon_needs_no_file(write_file):
    path = write_file("my.dict", "zorp 3 z ao1 r p\nzorp 1 z er1 p\nbig_top t aa1 p")
    lexicon = Lexicon([path, "cox2004"], guess=False)
    path.unlink()
    stored = json.loads(json.dumps(lexicon.to_stored()))
    for copy in (Lexicon.from_stored(stored, Alphabet()), pickle.loads(pickle.dumps(lexicon))):
        tokens = copy.split("zorp four big top wait")
        assert copy.words(tokens) == lexicon.words(["zorp", "four", "big_top", "wait"])
        assert not copy.guess


def test_the_transducer_outputs_every_pronunciation_with_its_weight(write_file):
    lexicon = Lexicon([write_file("my.dict", "zorp 3 z ao1 r p\nzorp 1 z er1 p")])
    words, labels = lexicon.words(["the", "zorp", "007", "a."]), lexicon.alphabet.labels
    transducer = lexicon_fst(words, lexicon.alphabet)
    for a, b in itertools.product(range(len(words)), repeat=2):
        lattice = fsts.compose(fsts.build_linear_acceptor([a + 1, b + 1]), transducer)
        assert fsts.log_total(lattice) == pytest.approx(0, abs=1e-7)
        choices = (zip(words[n].forms, words[n].weights, strict=True) for n in (a, b))
        for (first, p), (second, q) in itertools.product(*choices):
            string = fsts.build_linear_acceptor(
                [labels[symbol] for symbol in ("#", *first, "#", *second, "#")]
            )
            assert fsts.log_total(fsts.compose(lattice, string)) == pytest.approx(math.log(p * q))


def test_frequencies_match_wordfreq():
    words = ["The", "don't", "x-ray", "ice cream", "qzxv", *list_headwords("en-us")[::200]]
    expected = [wordfreq.zipf_frequency(word, "en") for word in words]
    np.testing.assert_allclose(get_english_zipf(words), expected, atol=0.011)


def test_a_user_entry_with_trailing_punctuation_takes_precedence(write_file):
    lexicon = Lexicon([write_file("my.dict", "Dr. d ih1 r\nYahoo! y uw1\na. aa1")])
    for text in ("Dr.", "dr", "Yahoo!", "A"):
        assert lexicon.word(*lexicon.split(text)).origin.endswith("my.dict")
    assert lexicon.word("a").origin == "en-us"


def test_a_full_stop_never_changes_a_letters_name():
    lexicon = Lexicon()
    for letter in "bcdefghijklmnopqrstuvwxyz":
        assert get_pronunciations(lexicon, f"{letter.upper()}.") == get_pronunciations(
            lexicon, letter
        )
