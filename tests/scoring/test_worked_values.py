"""A two-phone language whose expected values were computed by enumeration."""

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse import fsts
from fst_confuse.scoring.weights import compute_phone_scales

# spoken, heard, dp, forward, K, bhattacharyya, rho, min_error
EXPECTED_VALUES = [
    ("ex why", "ex why", 0.56, 0.398233, 2.381664, 1, 1, 0.5),
    ("ex why", "why ex", 0.06, 0.046527, 2.132486, 0.895376, 0.8152, 0.3059),
    ("ex why", "why", 0.14, 0.070464, 1.222678, 0.680879, 0.6213, 0.1248),
    ("why", "ex why", 0.21, 0.021139, 1.222678, 0.680879, 0.6213, 0.1248),
    ("ex ex why", "why why", 0.028, 0.021948, 2.500659, 0.731912, 0.6333, 0.1612),
]


@pytest.fixture
def model(write_file):
    table = write_file("xy.tsv", "\tx\ty\t<eps>\nx\t72\t18\t10\ny\t27\t63\t10\n<eps>\t6\t4\t0\n")
    return fc.Model(lexicon=write_file("xy.dict", "ex x\nwhy y\n"), channel=table)


@pytest.mark.parametrize("row", EXPECTED_VALUES)
def test_worked_values(model, row):
    a, b, dp, forward, inner_product, bhattacharyya, rho, min_error = row
    pair = model.compare(a, b)
    assert (pair.dp, pair.forward, pair.bhattacharyya) == pytest.approx(
        (dp, forward, bhattacharyya), abs=1e-6
    )
    scale = dict(zip(("ex", "why"), compute_phone_scales(model.channel), strict=True))
    scales = np.prod([scale[word] for word in f"{a} {b}".split()])
    assert np.exp(fsts.log_total(pair.fst())) / scales == pytest.approx(inner_product, abs=1e-6)
    assert pair.rho == pytest.approx(rho, abs=4 * pair.rho_se + 1e-4)
    assert pair.min_error == pytest.approx(min_error, abs=4 * pair.min_error_se + 1e-4)
    for score, expected in ("dp", dp), ("forward", forward), ("bhattacharyya", bhattacharyya):
        matrix = model.compile([a]).matrix(score, against=model.compile([b]))
        assert matrix.scores[0, 0] == pytest.approx(expected, abs=2e-6)


def test_cox_and_vinagre_tables_1_to_3(write_file):
    table = write_file(
        "table1.tsv", "\tx\ty\t<eps>\nx\t0.8\t0.2\t0\ny\t0.3\t0.7\t0\n<eps>\t0\t0\t0\n"
    )
    model = fc.Model(lexicon=write_file("xy.dict", "ex x\nwhy y\n"), channel=table)
    phrases = model.compile(["ex why", "why ex"])
    for score in "dp", "forward":
        table_2, table_3 = (phrases.matrix(score, normalize=n).scores for n in (False, True))
        assert table_2 == pytest.approx(np.array([[0.56, 0.06], [0.06, 0.56]]))
        assert table_3.round(1).tolist() == [[0.9, 0.1], [0.1, 0.9]]
