import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from fst_confuse import Entry, InputError, LimitError, Model
from fst_confuse.design import design, score_blocks, selection
from fst_confuse.design.integer_program import solve_exactly
from fst_confuse.design.local_search import run_local_search
from fst_confuse.design.selection_problem import SelectionProblem
from fst_confuse.design.word_properties import count_syllables
from fst_confuse.lexicon.frequency import get_english_zipf, load_familiar_words


@pytest.fixture(scope="module")
def model():
    return Model()


@pytest.fixture(scope="module")
def dictionary(model):
    return model.compile("en-us")


def sample_words(seed, count):
    return np.random.default_rng(seed).choice(load_familiar_words(), count, replace=False).tolist()


def build_objective(model, words, fixed, score):
    """Return a function from a selection to its maximum and total score, computed pair by pair."""
    scores = {}
    for a, b in itertools.combinations([*words, *fixed], 2):
        pair = model.compare(a, b)
        symmetric_score = max(getattr(pair, score), getattr(model.compare(b, a), score))
        scores[a, b] = scores[b, a] = np.inf if pair.homophones else symmetric_score

    def compute_objective(selected):
        pairs = [*itertools.combinations(selected, 2), *itertools.product(selected, fixed)]
        return max(scores[pair] for pair in pairs), sum(scores[pair] for pair in pairs)

    return compute_objective


@pytest.mark.parametrize("seed", range(12))
def test_selection_equals_exhaustive_search(model, seed):
    *words, kept, avoided = sample_words(seed, 13)
    keep = [kept] if seed % 2 else []
    avoid = [avoided] if seed % 3 == 0 else []
    size, score = 2 + seed % 5, ["bhattacharyya", "bhattacharyya", "forward", "dp"][seed // 3]
    result = design(model.compile(words), size + len(keep), keep=keep, avoid=avoid, score=score)
    compute_objective = build_objective(model, words, keep + avoid, score)
    assert result.proven
    assert result.phrases[: len(keep)] == keep
    best = min(map(compute_objective, itertools.combinations(words, size)))
    assert compute_objective(result.phrases[len(keep) :]) == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_selection_by_meaning_equals_exhaustive_search(model, seed):
    words = sample_words(seed, 12)
    result = design(
        model.compile([Entry(word, f"m{index // 3}") for index, word in enumerate(words)])
    )
    compute_objective = build_objective(model, words, [], "bhattacharyya")
    selections = itertools.product(*(words[index : index + 3] for index in range(0, 12, 3)))
    assert result.meanings == ("m0", "m1", "m2", "m3")
    assert compute_objective(result.phrases) == pytest.approx(
        min(map(compute_objective, selections)), rel=1e-4
    )


@pytest.mark.parametrize("seed", range(15))
def test_exact_solver_improves_any_start_and_breaks_ties_by_sum(seed):
    rng = np.random.default_rng(seed)
    log_scores = np.triu(-rng.integers(1, 6, (11, 11)), 1).astype(np.float32)
    log_scores += log_scores.T
    np.fill_diagonal(log_scores, -np.inf)
    fixed_scores = -rng.integers(2, 8, 11).astype(float)
    problem = SelectionProblem(log_scores, fixed_scores, fixed_scores, 4)

    def compute_objective(selected):
        submatrix = log_scores[np.ix_(selected, selected)]
        max_log_score = max(submatrix.max(), fixed_scores[selected].max())
        return max_log_score, np.exp(submatrix).sum() / 2 + np.exp(fixed_scores[selected]).sum()

    best = min(
        compute_objective(list(selected)) for selected in itertools.combinations(range(11), 4)
    )
    selected, proven = solve_exactly(problem, np.arange(4))
    assert proven
    assert compute_objective(selected) == pytest.approx(best)
    assert compute_objective(run_local_search(problem, np.arange(0), rng))[0] == best[0]


def test_local_search_finds_a_planted_solution():
    rng = np.random.default_rng(0)
    log_scores = np.triu(-rng.random((400, 400)), 1).astype(np.float32)
    planted = np.sort(rng.choice(400, 25, replace=False))
    log_scores[np.ix_(planted, planted)] = np.triu(-0.5 - rng.random((25, 25)) / 2, 1)
    log_scores += log_scores.T
    np.fill_diagonal(log_scores, -np.inf)
    no_fixed_scores = np.full(400, -np.inf)
    result = run_local_search(
        SelectionProblem(log_scores, no_fixed_scores, no_fixed_scores, 25), np.arange(0), rng
    )
    assert result.tolist() == planted.tolist()


def test_blockwise_scores_equal_the_full_matrix(model, monkeypatch):
    vocabulary = model.compile([*sample_words(0, 40), "for", "four"])
    monkeypatch.setattr(score_blocks, "_CELLS_PER_BLOCK", 200)
    log_scores = score_blocks.compute_symmetric_scores(vocabulary.phrases.lattices, "forward", 1)
    scores = vocabulary.matrix("forward").scores
    conflicts = np.eye(42, dtype=bool)
    conflicts[40:, 40:] = True
    assert (np.isposinf(log_scores) == conflicts).all()
    assert np.exp(log_scores[~conflicts]) == pytest.approx(
        np.maximum(scores, scores.T)[~conflicts], 1e-4
    )


def test_homophones_are_never_both_selected(model):
    pool = model.compile(["for", "four", "right", "write"])
    assert not design(pool, 2, score="forward").pairs[0].homophones
    assert design(pool, 2, keep="fore").phrases[1] in ("right", "write")
    with pytest.raises(InputError, match="homophones"):
        design(pool, 3)
    with pytest.raises(InputError, match="are homophones; keep only one"):
        design(pool, 3, keep=["to", "two"])


def test_confusable_kept_pair_does_not_affect_the_selection(model):
    result = design(model.compile("nato"), 6, keep=["fine", "vine"])
    assert (result.pairs[0].a, result.pairs[0].b) == ("fine", "vine")
    assert result.pairs[1].score < result.worst / 5


def test_kept_phrase_represents_its_meaning(model):
    entries = [Entry("wait", "hold"), Entry("hang on", "hold"), Entry("eight", "8")]
    assert design(model.compile(entries)).phrases == ["hang on", "eight"]
    assert design(model.compile(entries), keep="Wait").phrases == ["Wait", "eight"]
    assert design(model.compile(entries), keep=["wait", "eight"]).phrases == ["wait", "eight"]


def test_tags_and_synonym_sets_define_meanings(model, write_file):
    rules = "public $c = (wait | hang on) {out=1} | (late | overdue) {out=2} | eight;"
    tagged = model.compile(write_file("menu.gram", f"#ABNF 1.0;\nlanguage en; {rules}"))
    enumerated = model.compile(
        ["wait", "hang on", "late", "overdue", "eight"],
        synonyms=[["wait", "hang on"], ["late", "overdue"]],
    )
    for pool in (tagged, enumerated):
        assert sorted(design(pool).phrases) == ["eight", "hang on", "overdue"]


def test_alphabet_from_a_dictionary(model, dictionary):
    result = design(dictionary, alphabet=True, syllables=(1, 2), keep="tango", exclude=["zoo"])
    assert "".join(word[0] for word in result.phrases) == "abcdefghijklmnopqrstuvwxyz"
    assert set(result.phrases) - set(load_familiar_words()) <= {"tango"} <= set(result.phrases)
    assert "zoo" not in result.phrases
    assert max(max(count_syllables(model.lexicon.word(word))) for word in result.phrases) == 2
    assert result.worst < model.compile("nato").worst_pairs(1)[0].score / 3
    assert not result.proven


def test_large_pool_is_never_scored_pair_by_pair(dictionary, monkeypatch):
    sizes = []

    def record_size(phrases, *arguments):
        sizes.append(phrases.size)
        return score_blocks.compute_symmetric_scores(phrases, *arguments)

    monkeypatch.setattr(selection, "compute_symmetric_scores", record_size)
    monkeypatch.setattr(selection, "_MAX_EXTRA_CANDIDATES", 200)
    result, threaded_result = (
        design(dictionary, 12, min_frequency=4, seed=3, workers=workers) for workers in (1, 2)
    )
    assert result.candidates > 1000
    assert max(sizes) == 212
    assert result.phrases == threaded_result.phrases
    assert get_english_zipf(result.phrases).min() >= 4


def test_large_grammar_is_sampled(model, monkeypatch):
    monkeypatch.setattr(selection, "_MAX_EXTRA_CANDIDATES", 200)
    monkeypatch.setattr(selection, "_MAX_ROUNDS", 2)
    pool = model.compile("callsigns")
    result, grammar = design(pool, 8), pool.grammars[0]
    sampled = model.compile(list(map(" ".join, grammar.sample(8))))
    assert len(set(result.phrases)) == 8
    assert all(map(grammar.accepts, result.phrases))
    assert result.worst < sampled.worst_pairs(1)[0].score / 10
    assert (result.proven, result.candidates) == (False, None)


def test_dictionary_is_limited_to_familiar_words_even_when_merged(model):
    def select_two(*sources, **constraints):
        pool = model.compile(*sources)
        others = set(pool.phrases.texts) - {"murder", "garden", "zyzzyva"}
        return design(pool, 2, exclude=others, **constraints).phrases

    assert select_two("everyday", all_words=True) == ["garden", "murder"]
    assert select_two("everyday", ["zyzzyva"]) == ["garden", "zyzzyva"]
    with pytest.raises(InputError, match="only 1"):
        select_two("everyday")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nato", "--size"),
        ("nato --size 27", "only 26"),
        ("callsigns --alphabet --syllables 1", "only 0"),
        ("nato --size 3 --syllables 7", "only 0"),
        ("nato --size 3 --syllables 2-1", "ascending range"),
        ("nato --size 3 --syllables two", "neither a number"),
        ("nato --alphabet --syllables 1-2", "no phrase for 'i', 'j'"),
        ("nato --size 1 --keep yes --keep no", "at least 2"),
        ("nato --size 3 --avoid-from nato", "homophones"),
        ("nato --size 3 --keep-from nowhere.txt", "no such file"),
    ],
)
def test_invalid_request_error_names_the_cause(cli, arguments, message):
    assert message in cli("design", *arguments.split(), code=2).stderr


def test_size_above_the_limit_is_rejected(model):
    with pytest.raises(LimitError, match="limit"):
        design(model.compile("callsigns"), selection.MAX_SIZE + 1)


def test_csv_output_loads_as_a_vocabulary(cli, cli_json, tmp_path):
    result = cli_json("design", "nato", "--size", 5, "--avoid-from", "digits")
    cli("design", "nato", "--size", 5, "--avoid-from", "digits", "-o", tmp_path / "five.csv")
    checked = cli_json("check", tmp_path / "five.csv", "--top", 1)
    assert checked["phrases"] == len(result["phrases"]) == 5
    assert checked["pairs"][0]["score"] == pytest.approx(result["worst"])
    assert result["avoided"]["a"] in result["phrases"]


def test_single_phrase_has_no_pair(cli, cli_json):
    assert cli_json("design", "nato", "--size", 1)["worst"] == 0
    assert "Proven best" in cli("design", "nato", "--size", 1).stdout


def test_solver_does_not_write_to_stdout():
    command = [sys.executable, "-m", "fst_confuse", "design", "alpha-digits", "--size", "9"]
    process = subprocess.run([*command, "--format", "json"], capture_output=True, check=True)
    assert len(json.loads(process.stdout)["phrases"]) == 9


def test_txt_output_loads_as_the_phrases(cli, cli_json, model, tmp_path):
    cli("design", "nato", "--size", 3, "-o", tmp_path / "words.txt")
    selected = cli_json("design", "nato", "--size", 3)["phrases"]
    assert list(model.compile(tmp_path / "words.txt").phrases.texts) == selected


def test_misspelt_exclusion_logs_a_warning(cli, write_file):
    options = (
        "--exclude",
        "charly",
        "--exclude",
        "Mike",
        "--exclude-from",
        write_file("x.txt", "dog\n"),
    )
    stderr = cli("design", "nato", "--size", 3, *options).stderr
    assert stderr == "note: nato has no 'charly' to exclude; check its spelling\n"


def test_worst_pair_reports_its_bayes_error(cli_json, model):
    (pair,) = cli_json("design", "digits", "--size", 2, "--keep", "five", "--keep", "nine")["pairs"]
    assert pair["min_error"] == pytest.approx(model.compare("five", "nine").min_error, rel=0.1)
