from itertools import product

import numpy as np
import pytest
from scipy import linalg, signal

from fst_confuse.audio import Condition, features
from fst_confuse.audio.dtw import (
    TemplateGraph,
    accumulate_costs,
    backtrace_path,
    decode_graph,
    score_templates,
)
from fst_confuse.audio.endpoints import find_speech_segments, find_speech_span
from fst_confuse.audio.templates import find_medoids
from fst_confuse.audio.waveform import resample


def make_tone(frequency, rate=8000):
    return np.sin(2 * np.pi * frequency * np.arange(rate) / rate)


def compute_power_db(samples):
    return 10 * np.log10(np.mean(samples**2))


@pytest.mark.parametrize("rate", [6000, 11025, 16000, 44100, 44101, 96000])
def test_resampling_preserves_a_tone_and_removes_aliasing(rate):
    aliasing_tone = make_tone(5000, rate) if rate > 10_000 else 0
    resampled = resample(make_tone(440, rate) + aliasing_tone, rate, 8000)
    assert resampled[400:-400] == pytest.approx(make_tone(440)[400:-400], abs=0.01)


def test_snr_is_independent_of_pauses():
    speech = np.pad(make_tone(440), 16_000)
    noise = Condition(snr=15).apply(speech, 8000, np.random.default_rng(0)) - speech
    assert compute_power_db(make_tone(440)) - compute_power_db(noise) == pytest.approx(15, abs=0.05)


def test_tilt_and_band_have_the_specified_gains():
    def measure_gain(frequency, **condition):
        return compute_power_db(
            Condition(**condition).apply(make_tone(frequency), 8000, None)
        ) - compute_power_db(make_tone(1))

    assert [measure_gain(f, tilt=6) for f in (500, 1000, 2000)] == pytest.approx(
        [-6, 0, 6], abs=0.01
    )
    assert [measure_gain(f, band=(300, 2500)) for f in (300, 1000, 2500)] == pytest.approx(
        [-3, 0, -3], abs=0.1
    )
    assert max(measure_gain(100, band=(300, 2500)), measure_gain(3500, band=(300, 2500))) < -35


def test_endpoints_include_a_stop_closure_and_exclude_clicks_and_breath():
    levels = np.full(200, -60.0)
    levels[10:12], levels[50:80], levels[88:98], levels[130:150] = 5, 0, -10, -25
    assert find_speech_segments(levels) == [(50, 98)]
    levels[170:190] = -5
    assert (find_speech_span(levels), find_speech_span(levels, max_segments=1)) == (
        (50, 190),
        (50, 98),
    )


def test_lpc_distance_equals_the_itakura_distance(synthesize_speech):
    frames = [
        features.extract_features(synthesize_speech(word)[::2], "lpc").frames[35:36]
        for word in ("ah", "e")
    ]
    frames[0][:, -1] = frames[1][:, -1]
    own_filter, reference_filter = (
        np.r_[1, -linalg.solve_toeplitz(f[0, :-2], f[0, 1:-1])] for f in frames
    )
    matrix = linalg.toeplitz(frames[0][0, :-1])
    result = features.compute_distances(
        frames[0], features.convert_to_references(frames[1], "lpc"), "lpc"
    )
    assert result.item() == pytest.approx(
        np.log(reference_filter @ matrix @ reference_filter / (own_filter @ matrix @ own_filter))
    )


@pytest.mark.parametrize("kind", features.FEATURE_KINDS)
def test_features_are_gain_invariant(kind):
    samples = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=2000))
    loud, quiet = (features.extract_features(samples * gain, kind).frames for gain in (1, 0.001))
    assert quiet == pytest.approx(loud, abs=1e-6)


def test_lda_ignores_a_high_variance_uninformative_direction():
    classes = np.arange(30_000) % 2
    frames = np.random.default_rng(0).normal(size=(30_000, 2)) * [10, 1] + np.outer(classes, [0, 3])
    noise_weight, signal_weight = np.abs(features.fit_lda(frames, classes, 1)[:, 0])
    assert noise_weight < signal_weight / 100


def test_modified_k_means_finds_a_medoid_in_each_cluster():
    points = np.array([0, 1, 2, 20, 21, 22, 50, 51, 52.0])
    assert sorted(find_medoids(np.abs(points[:, None] - points), 3)) == [1, 4, 7]
    assert find_medoids(np.zeros((4, 4)), 3) == [0]


def compute_brute_force_cost(costs, skip_cost, starts=(0,)):
    totals = [np.inf]
    for start, *steps in product(starts, *[range(3)] * (len(costs) - 1)):
        path = np.cumsum([start, *steps])
        if path[-1] == costs.shape[1] - 1:
            skipped = sum(skip_cost for step in (start + 1, *steps) if step == 2)
            totals.append(costs[range(len(costs)), path].sum() + skipped)
    return min(totals)


@pytest.mark.parametrize("skip_cost", [0.0, np.inf])
@pytest.mark.parametrize("seed", range(5))
def test_dtw_matches_brute_force(seed, skip_cost):
    rng = np.random.default_rng(seed)
    costs, silence = rng.random((6, 7), np.float32), rng.random(6, np.float32)
    first = costs[:, :4].copy()
    totals = accumulate_costs(first, skip_cost)
    assert totals[-1, -1] == pytest.approx(compute_brute_force_cost(first, skip_cost))
    assert first[range(6), backtrace_path(totals, skip_cost)].sum() == pytest.approx(totals[-1, -1])
    expected = [
        min(
            silence[:a].sum()
            + compute_brute_force_cost(part[a:b], skip_cost, (0, 1))
            + silence[b:].sum()
            for a in range(6)
            for b in range(a + 1, 7)
        )
        for part in (first, costs[:, 4:])
    ]
    assert score_templates(costs, silence, np.array([0, 4, 7]), skip_cost) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("seed", range(5))
def test_graph_decoding_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    costs, weights = rng.random((6, 7), np.float32), rng.random(4) / 4
    arcs = [(0, 1, 0, 3), (0, 0, 6, 7), (1, 1, 3, 6), (1, 0, 0, 3)]

    def enumerate_paths(state, start_frame):
        if start_frame == len(costs) and state == 1:
            yield 0.5, []
        for n, (source, target, first, last) in enumerate(arcs):
            for end in range(start_frame + 1, len(costs) + 1) if source == state else ():
                arc_total = weights[n] + compute_brute_force_cost(
                    costs[start_frame:end, first:last], 0.0, (0, 1)
                )
                yield from (
                    (arc_total + cost, [[n, start_frame, end], *rest])
                    for cost, rest in enumerate_paths(target, end)
                )

    graph = TemplateGraph(*map(np.array, zip(*arcs, strict=True)), weights, np.array([np.inf, 0.5]))
    total, steps = decode_graph(costs, graph)
    expected_total, expected_path = min(enumerate_paths(0, 0))
    assert (total, steps.tolist()) == (pytest.approx(expected_total), expected_path)
