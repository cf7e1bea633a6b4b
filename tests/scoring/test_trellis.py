"""The trellis's suffix totals and the sampled likelihoods, against plain totals."""

import numpy as np
import pytest

from fst_confuse.fsa.batch import AcceptorBatch
from fst_confuse.scoring.likelihoods import compute_pair_likelihoods
from fst_confuse.scoring.simd import LANE_COUNT
from fst_confuse.scoring.trellis import (
    compute_expected_counts,
    compute_log_totals,
    compute_self_totals,
)
from fst_confuse.scoring.weights import build_forward_weights


def generate_weights(random, label_count):
    table = random.dirichlet(np.ones(label_count + 1), label_count) * 0.9
    insertion = random.dirichlet(np.ones(label_count)) * 0.1
    return build_forward_weights(table[:, :-1], table[:, -1], insertion, stop=0.9)


def generate_strings(random, label_count, count, lengths):
    sizes = random.integers(*lengths, count)
    return [tuple(random.integers(0, label_count, size).tolist()) for size in sizes]


def generate_acceptors(random, label_count, count, max_length=6):
    return AcceptorBatch.from_weighted_strings(
        {
            string: random.uniform(0.1, 0.3)
            for string in generate_strings(random, label_count, 1 + index % 3, (1, max_length))
        }
        for index in range(count)
    )


@pytest.mark.parametrize("seed", range(3))
def test_plain_totals_equal_rescaled_totals(seed):
    random = np.random.default_rng(seed)
    weights = generate_weights(random, 3)
    rows, columns = generate_acceptors(random, 3, 30), generate_acceptors(random, 3, 30)
    rescaled = compute_expected_counts(weights, rows, columns, np.ones(30)).log_totals
    assert compute_log_totals(weights, rows, columns) == pytest.approx(rescaled, abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_suffix_totals_equal_the_totals_of_what_follows_each_arc(seed):
    random = np.random.default_rng(seed)
    weights, acceptors = generate_weights(random, 3), generate_acceptors(random, 3, 9)
    expected = []
    for index in range(acceptors.size):
        arcs = list(zip(*acceptors.take([index])[1:], strict=True))
        for _, state, _, _ in arcs:
            reachable = {state}
            for source, target, _, _ in arcs:
                if source in reachable:
                    reachable.add(target)
            number = {old: new for new, old in enumerate(sorted(reachable))}
            kept = [(number[arc[0]], number[arc[1]], *arc[2:]) for arc in arcs if arc[0] in number]
            suffix = AcceptorBatch.from_arcs([kept])
            expected.append(np.exp(compute_log_totals(weights, suffix, suffix)[0]))
    suffix_totals = compute_self_totals(weights, acceptors)[1]
    assert suffix_totals * weights.final_weight == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("label_count", "max_length"), [(3, 6), (70, 45)])
def test_sample_likelihoods_are_proportional_to_the_totals(label_count, max_length):
    random = np.random.default_rng(0)
    weights, batch_size = generate_weights(random, label_count), 2 * LANE_COUNT
    pairs = generate_acceptors(random, label_count, 6, max_length)
    strings = generate_strings(random, label_count, 3 * batch_size, (0, max_length))
    samples = AcceptorBatch.from_strings(strings)
    actual = compute_pair_likelihoods(weights, pairs, samples.label, samples.arc_counts, batch_size)
    indices = np.arange(samples.size)
    expected = [
        compute_log_totals(
            weights, pairs, samples, np.c_[indices // batch_size * 2 + side, indices]
        )
        for side in range(2)
    ]
    assert np.ptp(np.log(actual) - expected) < 1e-4
