import pytest

from fst_confuse.lexicon import Lexicon


def test_words_are_reported_with_their_phones_and_origins(cli, cli_json):
    (entry,) = cli_json("pronounce", "Wait, fird")
    assert entry["words"] == [
        {
            "word": "wait",
            "forms": [{"phones": "w ey1 t", "weight": 1}],
            "origin": "en-us",
            "guessed": False,
        },
        {
            "word": "fird",
            "forms": [{"phones": "f er1 d", "weight": 1}],
            "origin": "spelling",
            "guessed": True,
        },
    ]
    assert "guessed" in cli("pronounce", "fird").stdout
    assert "guessed" not in cli("pronounce", "wait").stdout
    assert "'fird'" in cli("pronounce", "fird", "--no-guess", code=2).stderr


def test_rules_add_surface_pronunciations(cli_json, write_file):
    rules = write_file("my.rules", "t -> 0 / _ # s  @ 0.25\n")
    (entry,) = cli_json("pronounce", "eight six", "--rules", rules)
    assert entry["spoken"] == [
        {"phones": "ey1 t | s ih1 k s", "weight": 0.75},
        {"phones": "ey1 | s ih1 k s", "weight": 0.25},
    ]


@pytest.mark.parametrize("name", ["my.dict", "lexicon.txt", "my.csv", "my.tsv"])
def test_a_written_lexicon_round_trips(cli, write_file, tmp_path, name):
    phrases = ["Open a fird", "A", "AOB's gate 101", "’bout X-ray", "the word", "{w ey1 t} xkcd"]
    cli("pronounce", "--in", write_file("list.txt", "\n".join(phrases)), "-o", tmp_path / name)
    original, reloaded = Lexicon(), Lexicon([tmp_path / name], guess=False)
    for phrase in phrases:
        pairs = (lexicon.words(lexicon.split(phrase)) for lexicon in (original, reloaded))
        for old, new in zip(*pairs, strict=True):
            assert new.forms == old.forms
            assert new.weights == pytest.approx(old.weights, rel=1e-4)


def test_corrections_are_used_and_never_overwritten(cli, cli_json, tmp_path):
    path = tmp_path / "my.dict"
    cli("pronounce", "wait fird", "--guessed", "-o", path)
    assert "wait" not in path.read_text()
    path.write_text(path.read_text().replace("f er1 d", "f ih1 r d"))
    (word,) = cli_json("pronounce", "fird", "--lexicon", path)[0]["words"]
    assert (word["forms"][0]["phones"], word["guessed"]) == ("f ih1 r d", False)
    rejected = cli("pronounce", "fird", "-o", path, code=2)
    assert "my.dict:3: this entry would be lost" in rejected.stderr
    cli("pronounce", "wait fird", "--lexicon", path, "-o", path)
    assert "f ih1 r d" in path.read_text()
    cli("pronounce", "fird", "-o", path, "--force")
    assert "f er1 d" in path.read_text()


def test_a_grammar_is_not_expanded(cli_json):
    assert 10 <= len(cli_json("pronounce", "--in", "callsigns")) < 100


def test_a_formula_is_escaped_in_csv(cli):
    assert "\n'=1+1,equals," in cli("pronounce", "=1+1", "--format", "csv").stdout


def test_a_lexicon_is_not_written_to_an_svg_path(cli, tmp_path):
    assert "cannot write .svg" in cli("pronounce", "yes", "-o", tmp_path / "x.svg", code=2).stderr


def test_a_file_name_given_as_a_phrase_logs_a_hint(cli, write_file, monkeypatch):
    monkeypatch.chdir(write_file("wake.txt", "yes\n").parent)
    assert "use --in wake.txt" in cli("pronounce", "wake.txt").stderr
    assert not cli("pronounce", "other.txt").stderr
