"""Models whose phones are not English."""

import unicodedata

import pytest

import fst_confuse as fc
from fst_confuse.errors import InputError

HEADER, ROWS = ",p,a,ã\n", "p,90,5,5\na,5,80,15\nã,5,20,75\n"


@pytest.mark.parametrize("decomposed", ["header", "rows", "lexicon", "rules"])
def test_nfc_and_nfd_phones_are_equivalent(write_file, decomposed):
    def compute_score(nfd_part):
        texts = {
            "header": HEADER, "rows": ROWS, "lexicon": "pan p ã\npa p a\n",
            "rules": "ã -> a / _ # @ 0.5\n",
        }  # fmt: skip
        texts = {
            k: unicodedata.normalize("NFD" if k == nfd_part else "NFC", texts[k]) for k in texts
        }
        model = fc.Model(
            channel=write_file("c.csv", texts["header"] + texts["rows"]),
            lexicon=write_file("l.dict", texts["lexicon"]),
            rules=write_file("r.rules", texts["rules"]),
        )
        return model.compare("pan", "pa").forward

    assert compute_score(decomposed) == compute_score(None)


def test_an_unknown_word_error_lists_the_non_arpabet_phones(write_file):
    with pytest.raises(InputError, match=r"not English ARPAbet \(it has a ã\)"):
        fc.Model(channel=write_file("c.csv", HEADER + ROWS)).compare("pan", "pa")
