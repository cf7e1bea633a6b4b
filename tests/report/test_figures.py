import numpy as np
import pytest

from fst_confuse.report.figures import truncate_label
from fst_confuse.report.heat_map import MAX_AXIS_LABELS, heat_map
from fst_confuse.search.results import Matrix


def plot_heat_map(scores, rows, columns, score="bhattacharyya"):
    """Return the plotted cells, the row labels and the column labels."""
    axes = heat_map(Matrix(scores, rows, columns, score)).axes[0]
    ticks = axes.get_yticklabels(), axes.get_xticklabels()
    return axes.collections[0].get_array(), *([tick.get_text() for tick in axis] for axis in ticks)


def test_clusters_are_adjacent_and_cells_match_their_labels():
    rng = np.random.default_rng(0)
    cluster_ids = rng.permutation(np.arange(24) % 4)
    scores = rng.uniform(0.001, 0.02, (24, 24)) + 0.5 * (cluster_ids[:, None] == cluster_ids)
    names = list(map(str, range(24)))
    cells, rows, columns = plot_heat_map(scores, names, names, "dp")
    order = list(map(int, rows))
    assert rows == columns
    assert np.count_nonzero(np.diff(cluster_ids[order])) == 3
    assert np.array_equal(cells, scores[np.ix_(order, order)])


@pytest.mark.parametrize("column_count", [500, 300, 1])
def test_a_large_matrix_keeps_its_closest_pairs(column_count):
    scores = np.random.default_rng(0).uniform(0, 0.1, (500, column_count))
    if column_count == 500:
        np.fill_diagonal(scores, 1)
    scores[480, column_count - 1] = 0.9
    names = list(map(str, range(500)))
    cells, row_labels, column_labels = plot_heat_map(scores, names, names[:column_count])
    assert cells.shape == (MAX_AXIS_LABELS, min(column_count, MAX_AXIS_LABELS))
    assert cells[row_labels.index("480"), column_labels.index(str(column_count - 1))] == 0.9


@pytest.mark.filterwarnings("error")
def test_all_zero_matrix_is_plotted_without_warnings():
    cells, *_ = plot_heat_map(np.zeros((3, 3)), list("abc"), list("xyz"), "forward")
    assert not cells.any()


def test_long_labels_keep_both_ends():
    assert (
        truncate_label("descend and maintain flight level two five") == "descend and…vel two five"
    )
    assert truncate_label("a\x07\nb") == "a\\x07 b"


@pytest.mark.parametrize(
    ("suffix", "magic_bytes"), [("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_matrix_draws_a_heat_map(cli, tmp_path, suffix, magic_bytes):
    cli("matrix", "digits", "--score", "dp", "--normalize", "-o", tmp_path / f"m.{suffix}")
    assert (tmp_path / f"m.{suffix}").read_bytes().startswith(magic_bytes)


@pytest.mark.parametrize(
    ("command", "name", "remedy"),
    [
        ("check nato", "x.jpg", "--report FILE.html"),
        ("check nato", "x.PNG", "--report FILE.html"),
        ("check nato", "x.xlsx", ".csv"),
        ("check nato --format json", "x.html", "--report"),
        ("simulate nato", "x.jpeg", ".png"),
        ("analyze nato", "x.html", ".png"),
        ("validate absent.csv", "x.gif", ".png"),
        ("matrix nato", "x.jpg", ".npz"),
        ("channel show", "x.jpg", ".png"),
        ("design nato --size 2", "x.html", "--report"),
        ("callsigns check BAW12 BAW21", "x.html", "--report"),
        ("callsigns deconflict BAW12 BAW21", "x.ods", ".csv"),
        ("compare five nine", "x.svg", ".csv"),
        ("pronounce five", "x.xlsx", ".csv"),
        ("grammar list digits", "x.png", ".txt"),
    ],
)
def test_text_output_rejects_a_non_text_suffix(cli, tmp_path, command, name, remedy):
    result = cli(*command.split(), "-o", tmp_path / name, code=2)
    (error,) = result.stderr.splitlines()
    assert remedy in error.partition(";")[2]
    assert not list(tmp_path.iterdir())
