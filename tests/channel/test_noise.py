"""Cox and Vinagre's noise transforms and stress, and calibration against human listeners."""

import numpy as np
import pytest

from fst_confuse import InputError
from fst_confuse.channel import load_channel
from fst_confuse.channel.calibration import MILLER_NICELY_PHONES, calibrate_channel, compute_henr
from fst_confuse.channel.noise import (
    compute_stress,
    estimate_random_stress,
    find_best_noise_figure,
    normalize_rows,
    scale_diagonal,
    scale_distances,
)

TABLE = np.array([[0.6, 0.3, 0.1], [0.1, 0.8, 0.1], [0.2, 0.3, 0.5]])


def build_choice_model(eta, seed):
    """Return the confusion matrix of Luce's choice model for six random points."""
    rng = np.random.default_rng(seed)
    points, bias = rng.normal(size=(6, 3)), rng.uniform(0.5, 2, 6)
    return normalize_rows(bias * 10 ** (-eta * np.linalg.norm(points - points[:, None], axis=2)))


def test_diagonal_scaling_keeps_error_proportions():
    np.testing.assert_allclose(scale_diagonal(TABLE, 0.5)[0], [0.3, 0.525, 0.175])
    np.testing.assert_allclose(scale_diagonal(TABLE, 1), TABLE)
    assert 0 < scale_diagonal(TABLE, 10).min() < scale_diagonal(TABLE, 10).max() < 1


@pytest.mark.parametrize("seed, eta", [(0, 1), (1, 0.1), (2, 0.53), (3, 1.57)])
def test_distance_scaling_is_exact_on_choice_model(seed, eta):
    np.testing.assert_allclose(
        scale_distances(build_choice_model(1, seed), eta), build_choice_model(eta, seed)
    )


def test_negative_distances_are_clamped():
    np.testing.assert_allclose(scale_distances(np.array([[0.4, 0.6], [0.6, 0.4]]), 3), 0.5)


def test_distance_scaling_rejects_zero_cell():
    with pytest.raises(InputError, match="smooth"):
        scale_distances(np.eye(2), 1)


def test_unit_noise_figure_keeps_accuracy_of_measured_table(shared):
    path = shared / "phonemes/miller_nicely1955/t03_snr-6_200-6500hz.tsv"
    table = load_channel(path).get_confusion_matrix(MILLER_NICELY_PHONES)
    assert scale_distances(table, 1).diagonal().mean() == pytest.approx(0.46, abs=0.02)


def test_stress_matches_equation_6():
    assert compute_stress(np.eye(2), np.full((2, 2), 7.0)) == pytest.approx(4 * 0.25 / (2 * 1))


def test_random_baseline_keeps_diagonal_and_is_seeded():
    assert estimate_random_stress(np.array([[0.7, 0.3], [0.4, 0.6]])) == pytest.approx((0, 0))
    assert (
        estimate_random_stress(TABLE, seed=1)
        == estimate_random_stress(TABLE, seed=1)
        != estimate_random_stress(TABLE)
    )


def test_search_recovers_noise_figure():
    clean, noisy = build_choice_model(1, 0), build_choice_model(0.37, 0)
    best_eta = find_best_noise_figure(
        lambda eta: compute_stress(scale_distances(clean, eta), noisy)
    )
    assert best_eta == pytest.approx(0.37, rel=1e-3)


@pytest.mark.parametrize("snr", [-14.5, 0, 9])
def test_henr_of_human_channel_is_its_snr(snr):
    assert compute_henr(load_channel(snr=snr)) == pytest.approx(snr, abs=0.1)


@pytest.mark.parametrize("snr", [-12, -6, 0, 6])
def test_henr_of_measured_table_is_its_snr(shared, snr):
    (path,) = shared.glob(f"phonemes/miller_nicely1955/t0*_snr{f'{snr:+}' if snr else 0}_*")
    assert compute_henr(load_channel(path)) == pytest.approx(snr, abs=1)


def test_stress_is_below_cox_and_vinagre_table_6(shared):
    paths = sorted(shared.glob("phonemes/miller_nicely1955/t0[1-6]_*"))
    published_stresses = [0.19, 0.12, 0.04, 0.009, 0.003, 0.001]  # for the better transform
    for snr, path, published_stress in zip(
        range(-18, 13, 6), paths, published_stresses, strict=True
    ):
        (match,) = calibrate_channel(load_channel(snr=snr), [path]).matches
        assert match.stress < min(published_stress, match.random_stress)
