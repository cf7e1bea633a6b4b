"""`close_pairs`, compared with the cells of the dense score matrix."""

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.vocabulary import matrices


@pytest.mark.parametrize(("score", "min_score"), [("bhattacharyya", 0.1), ("forward", 1e-7)])
def test_close_pairs_equal_matrix_cells_above_min_score(cli_json, score, min_score):
    matrix = fc.Model().compile("nato").matrix(score)
    is_close = matrix.scores >= min_score
    cells = np.argwhere(np.triu(is_close) if score == "bhattacharyya" else is_close)
    expected = {(matrix.rows[a], matrix.rows[b]): matrix.scores[a, b] for a, b in cells if a != b}
    rows = cli_json("matrix", "nato", "--min-score", min_score, "--score", score)
    assert rows
    assert {(row["a"], row["b"]): row["score"] for row in rows} == pytest.approx(expected, 1e-4)


def test_invalid_options_and_oversized_results_are_rejected(cli, monkeypatch):
    assert "above 0" in cli("matrix", "nato", "--min-score", 0, code=2).stderr
    assert "--forms" in cli("matrix", "nato", "--min-score", 0.1, "--forms", code=2).stderr
    monkeypatch.setattr(matrices, "MAX_CLOSE_PAIRS", 3)
    assert "raise --min-score" in cli("matrix", "nato", "--min-score", 0.001, code=2).stderr
