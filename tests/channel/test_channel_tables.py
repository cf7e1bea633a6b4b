"""Reading, completing and writing confusion tables."""

import itertools
import random

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.channel import load_channel
from fst_confuse.channel.calibration import MILLER_NICELY_PHONES
from fst_confuse.channel.tables import MAX_PHONES, read_counts, write_channel
from fst_confuse.phones import ENGLISH_PHONES

WORKED_TABLE = "spoken,x,y,<eps>\nx,72,18,10\ny,27,63,10\n<eps>,6,4,0\n"
HUMAN = load_channel()


@pytest.fixture
def load_table(write_file):
    """Return a function that loads a channel from the text of a CSV file."""
    return lambda text, snr=None: load_channel(write_file("table.csv", text), snr)


def test_counts_without_zeros_are_not_smoothed(load_table):
    channel, insertion_rate = load_table(WORKED_TABLE), 10 / 210
    assert (channel.snr, channel.spoken, channel.heard) == (None, ("x", "y"), ("x", "y"))
    assert channel.stop_probability == pytest.approx(1 - insertion_rate)
    np.testing.assert_allclose(channel.insertion, [0.6 * insertion_rate, 0.4 * insertion_rate])
    np.testing.assert_allclose(
        channel.substitution / (1 - insertion_rate), [[0.72, 0.18], [0.27, 0.63]]
    )
    np.testing.assert_allclose(channel.deletion / (1 - insertion_rate), [0.1, 0.1])


def test_output_distribution_sums_to_one(load_table):
    channel = load_table(WORKED_TABLE)
    insertion_closure = 1 / (1 - channel.insertion.sum())
    phone_total = insertion_closure * (channel.substitution.sum(axis=1) + channel.deletion)
    np.testing.assert_allclose(phone_total * insertion_closure * channel.stop_probability, 1)


@pytest.mark.parametrize(
    "rows",
    [
        "x,72,18,10\ny,27,63,10\n<eps>,60,40,0",
        "x,72%,18%,10%\ny,27%,63%,10%\n<eps>,60%,40%,",
        "x,.72,.18,.1\ny,.27,.63,.1\n<eps>,.6,.4,0",
        "x,.72,.18,.1\ny,.27,.63,.1\n<eps>,.03,.02,.95",
    ],
)
def test_normalized_rows_use_default_insertion_rate_and_warn(load_table, caplog, rows):
    channel = load_table("spoken,x,y,<eps>\n" + rows)
    np.testing.assert_allclose(channel.table[:-1], load_table(WORKED_TABLE).table[:-1])
    np.testing.assert_allclose(
        channel.insertion, np.array([0.6, 0.4]) * (1 - HUMAN.stop_probability)
    )
    assert caplog.text.count("how often phones are inserted") == 1


def test_missing_epsilon_uses_default_indel_rates(load_table):
    user_defined, english = (load_table(f",{a},{b}\n{a},8,2\n{b},3,7") for a, b in ("xy", "pt"))
    np.testing.assert_allclose(user_defined.get_confusion_matrix(), [[0.8, 0.2], [0.3, 0.7]])
    np.testing.assert_allclose(
        user_defined.table[:-1, -1], HUMAN.table[: len(ENGLISH_PHONES), -1].mean()
    )
    assert user_defined.stop_probability == pytest.approx(HUMAN.stop_probability)
    np.testing.assert_allclose(english.insertion, HUMAN.insertion)
    np.testing.assert_allclose(english.deletion, HUMAN.deletion[: len(ENGLISH_PHONES)], rtol=1e-4)


@pytest.mark.parametrize("snr", [None, -6])
@pytest.mark.parametrize("a, b", ["xy", "pt"])
def test_all_zero_epsilon_disables_indels(load_table, a, b, snr):
    channel = load_table(f",{a},{b},<eps>\n{a},8,2,0\n{b},3,7,0\n<eps>,0,0,0", snr)
    assert (
        channel.stop_probability == 1 and not channel.insertion.any() and not channel.deletion.any()
    )


def test_partial_english_table_borrows_missing_rows(load_table):
    channel = load_table(",P,T\nP,80,20\nT,3,7")
    assert channel.spoken == ENGLISH_PHONES and channel.measured_phones == ("p", "t")
    np.testing.assert_allclose(channel.get_confusion_matrix(["p", "t"]), [[0.8, 0.2], [0.3, 0.7]])
    np.testing.assert_allclose(channel.table[2:-1], HUMAN.table[2 : len(ENGLISH_PHONES)])
    assert fc.Model(channel=channel).compare("pan", "tan").bhattacharyya > 0.8


def test_zero_counts_are_smoothed(load_table):
    matrix = load_table(",x,y,z\nx,199,1,0\ny,2,7,1\nz,1,1,8").get_confusion_matrix()
    assert 0 < matrix[0, 2] < matrix[0, 1]
    np.testing.assert_allclose(matrix[1:], [[0.2, 0.7, 0.1], [0.1, 0.1, 0.8]])


def test_user_defined_symbols_must_cover_lexicon(load_table, write_file):
    table = ",ʁ,É,é,1\nʁ,9,1,1,1\nÉ,1,9,5,1\né,1,5,9,1\n1,1,1,1,9"
    lexicon_path = write_file("words.dict", "ra ʁ É\nre ʁ é\nru ʁ 1\n")
    model = fc.Model(channel=load_table(table), lexicon=lexicon_path)
    assert [rival.phrase for rival in model.compile(["re", "ru"]).nearest("ra")] == ["re", "ru"]
    with pytest.raises(fc.InputError, match="'q'"):
        fc.Model(channel=load_table(table), lexicon=write_file("more.dict", "rq ʁ q\n")).compile(
            ["rq"]
        )


def test_context_row_applies_only_in_its_context(load_table):
    plain = ",p,t\np,99,1\nt,1,99\n"
    before, after = (
        fc.Model(channel=load_table(plain + extra_row)) for extra_row in ("", "t/final,50,50")
    )
    assert after.compare("at", "app").forward > 10 * before.compare("at", "app").forward
    assert after.compare("tan", "pan").forward == pytest.approx(
        before.compare("tan", "pan").forward
    )


@pytest.mark.parametrize("table", [WORKED_TABLE, ",p,t,k\np,70,20,10\nt,9,80,11\nk,5,15,80"])
def test_noise_lowers_accuracy_and_raises_indel_rates(load_table, table):
    channels = [load_table(table, snr) for snr in (12, 0, -12)]
    for quiet, noisy in itertools.pairwise(channels):
        assert quiet.accuracy > noisy.accuracy and quiet.stop_probability > noisy.stop_probability
        assert quiet.table[0, -1] < noisy.table[0, -1]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffspoken;x;y;<EPS>\r\nx;72,0;18,0;10,0\r\n\r\ny;27,0;63,0;10,0\r\n<EPS>;6;4;0\r\n",
        "spoken,x,y,<eps>,\nx,72,18,10,\ny,27,63,10,\n<eps>,6,4,,\n",
        "Our study\n,x,y,<eps>,Total,Remarks\nx,72,18,10,100,ok\ny,27,63,10,100,\n<eps>,6,4,0,10,",
        "<eps>,y,x,spoken\n10,18,72,x\n10,63,27,y\n0,4,6,<eps>\n",
        ",spoken,x,y,<eps>\n,x,72,18,10\n,y,27,63,10\n,<eps>,6,4,0\n",
        "      x   y  <eps>\nx    72  18  10\ny    27  63  10\n<eps> 6   4   0\n",
    ],
)
def test_layout_variants_give_same_table(load_table, text):
    np.testing.assert_allclose(load_table(text).table, load_table(WORKED_TABLE).table)


def test_semicolon_delimiter_allows_decimal_commas(load_table):
    channel = load_table("spoken;x;y;z\nx;72,5;18,25;9,25\ny;27,5;62,5;10,0\nz;3,5;4,5;92,0")
    np.testing.assert_allclose(channel.get_confusion_matrix()[0], [0.725, 0.1825, 0.0925])


def test_phone_symbols_may_be_digits(load_table):
    channel = load_table(",1,2\n1,2,1\n2,1,2")
    np.testing.assert_allclose(channel.get_confusion_matrix(), np.array([[2, 1], [1, 2]]) / 3)


@pytest.mark.parametrize(
    "text, message",
    [
        (",x,y\nx,1,-2\ny,1,1", r":2: -2 cannot be a count"),
        (",x,y\nx,1e308,1e308\ny,1,1", r":2: 1e\+308 cannot be a count"),
        (",x,y\nx,1,1\ny,1,many", r":3: 'many' under 'y' is not a number"),
        (",x,y\nx,1,1\nx,2,2", r":3: there is a second row for 'x'"),
        (",x,y\nx,1,1\nz,1,1", r":3: spoken phone 'z' has no column"),
        (",p,t,kk\np,1,1,1\nt,1,1,1", "'kk' is not an English phone"),
        (",p,t/final\np,1,1", "only a spoken phone has a context"),
        (",p,x\np,1,1\nx,0,0", "'x' has no counts in its row"),
        (",x,y\nx,0,0\ny,0,0", "no counts"),
        ("spoken (channel table 2),x,y\nx,1,1\ny,1,1", "format version 2"),
        (
            ",x,y\n" + "".join(f"r{index},1,1\n" for index in range(MAX_PHONES + 1)),
            "at most 500 phones",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_table_error_names_cause(load_table, text, message):
    with pytest.raises(fc.ConfuseError, match=message):
        load_table(text)


def test_ipa_column_with_a_context_is_refused(write_file):
    table = write_file("table.csv", ",p,t,t/final\np,8,2,1\nt,3,7,1")
    with pytest.raises(fc.InputError, match="only a spoken phone has a context"):
        load_channel(table, language="de")


def test_ipa_word_boundary_column_is_dropped(write_file, caplog):
    table = write_file("table.csv", ",p,t,|\np,8,2,1\nt,3,7,1")
    assert load_channel(table, language="de").measured_phones == ("p", "t")
    assert "leaving out |" in caplog.text


@pytest.mark.parametrize("name", ["out.tsv", "out.csv"])
def test_written_channel_round_trips(tmp_path, name):
    write_channel(HUMAN.with_snr(-3), tmp_path / name)
    channel = load_channel(tmp_path / name)
    assert channel.spoken == HUMAN.spoken
    np.testing.assert_allclose(channel.table, HUMAN.with_snr(-3).table, rtol=1e-5)


def test_formula_like_symbols_are_escaped_and_round_trip(cli, write_file, tmp_path):
    cli("channel", "show", write_file("in.csv", ",@,=\n@,8,2\n=,3,7"), "-o", tmp_path / "out.csv")
    assert "\n'@," in (tmp_path / "out.csv").read_text()
    assert load_channel(tmp_path / "out.csv").spoken == ("@", "=")


def test_miller_nicely_rows_are_preserved(shared):
    path = shared / "phonemes/miller_nicely1955/t03_snr-6_200-6500hz.tsv"
    counts = read_counts(path).get_block(MILLER_NICELY_PHONES, MILLER_NICELY_PHONES)
    matrix = load_channel(path).get_confusion_matrix(MILLER_NICELY_PHONES)
    np.testing.assert_allclose(matrix, counts / counts.sum(axis=1, keepdims=True), atol=0.003)


def test_every_published_table_loads(shared):
    paths = list(shared.glob("phonemes/*/*.tsv"))
    assert paths and all(load_channel(path).alphabet.is_arpabet for path in paths)


def make_fuzzed_table(seed):
    """Return the worked table with one to four random mutations."""
    rng = random.Random(seed)
    fragments = [
        *',;\t\n "0#/',
        "<eps>",
        "none",
        "total",
        "p",
        "ah0",
        "AH",
        "t/final",
        "x",
        "'@",
        "",
    ]
    fragments += ["1e-90", "1e14", "-1", "50%", "0.5", "é", "\x00"]
    table = WORKED_TABLE if seed % 2 else WORKED_TABLE.replace("x", "p").replace("y", "t")
    cells = [line.split(",") for line in table.splitlines()]
    for _ in range(rng.randint(1, 4)):
        row, column, fragment = rng.choice(cells), rng.randrange(4), rng.choice(fragments)
        match rng.randrange(4):
            case 0:
                row[1:] = [fragment] * 3
            case 1:
                cells[0][column] = cells[column][0] = fragment
            case 2:
                row[column] += fragment
            case _:
                row[column] = fragment
    return "\n".join(map(",".join, cells))


@pytest.mark.filterwarnings("error")
def test_fuzzed_table_loads_or_raises_confuse_error(load_table):
    loaded_count = 0
    for seed in range(600):
        try:
            channel = load_table(make_fuzzed_table(seed), -6 if seed % 3 == 0 else None)
        except fc.ConfuseError:
            continue
        loaded_count += 1
        assert channel.context_labels.max() < len(channel.spoken)
        assert channel.table.min() >= 0 and np.allclose(channel.table.sum(axis=1), 1), (
            make_fuzzed_table(seed)
        )
    assert 50 < loaded_count < 550
