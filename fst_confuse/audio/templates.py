"""Build a word's templates: modified k-means clustering (Wilpon, 1985) and DTW averaging."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio import dtw
from fst_confuse.audio.dtw import FREE_SKIP, NO_SKIP, Indices
from fst_confuse.audio.features import (
    Frames,
    compute_class_means,
    compute_distances,
    convert_to_references,
)

MAX_CLUSTERED_EXAMPLES = 200  # further examples of a word join the nearest cluster
CLUSTERING_FRAMES = 24  # examples are resampled to this length for clustering
MAX_K_MEANS_ITERATIONS = 20
AVERAGING_ITERATIONS = 3


def _resample_indices(source_length: int, target_length: int) -> Indices:
    """Return `target_length` evenly spaced indices into a sequence of `source_length`."""
    return np.linspace(0, source_length - 1, target_length).round().astype(np.int64)


def _resample_frames(frames: Frames, length: int) -> Frames:
    return frames[_resample_indices(len(frames), length)]


def align_to_template(example: Frames, template: Frames, kind: str) -> tuple[Indices, Indices]:
    """Return the aligned indices in `example` and in `template`, covering every template frame."""
    example_indices = _resample_indices(len(example), 2 * len(template))
    costs = compute_distances(example[example_indices], convert_to_references(template, kind), kind)
    return example_indices, dtw.backtrace_path(dtw.accumulate_costs(costs, NO_SKIP), NO_SKIP)


def average_examples(examples: Sequence[Frames], kind: str) -> Frames:
    """Return a template of the median length, by alternating DTW alignment and averaging."""
    length = int(np.median([len(example) for example in examples]))
    template: Frames = np.mean([_resample_frames(example, length) for example in examples], axis=0)
    if len(examples) == 1:
        return template
    for _ in range(AVERAGING_ITERATIONS):
        frames, classes = [], []
        for example in examples:
            example_indices, template_indices = align_to_template(example, template, kind)
            frames.append(example[example_indices])
            classes.append(template_indices)
        template = compute_class_means(np.vstack(frames), np.concatenate(classes), length)
    return template


def cluster_examples(examples: Sequence[Frames], max_clusters: int, kind: str) -> list[Indices]:
    """Cluster by DTW distance, and return the example indices of each cluster."""
    if max_clusters == 1 or len(examples) <= max_clusters:
        return np.array_split(np.arange(len(examples)), min(max_clusters, len(examples)))
    resampled = [_resample_frames(example, CLUSTERING_FRAMES) for example in examples]
    subset = _resample_indices(len(resampled), min(len(resampled), MAX_CLUSTERED_EXAMPLES))
    references = convert_to_references(np.vstack([resampled[i] for i in subset]), kind)
    offsets = np.arange(len(subset) + 1) * CLUSTERING_FRAMES
    no_silence = np.full(CLUSTERING_FRAMES, np.inf, np.float32)
    cost_matrices = (compute_distances(example, references, kind) for example in resampled)
    distances = np.array(
        [dtw.score_templates(costs, no_silence, offsets, FREE_SKIP) for costs in cost_matrices]
    )
    medoids = find_medoids((distances[subset] + distances[subset].T) / 2, max_clusters)
    assignments = distances[:, medoids].argmin(axis=1)
    return [np.flatnonzero(assignments == cluster) for cluster in np.unique(assignments)]


def find_medoids(distances: NDArray[np.float64], max_clusters: int) -> list[int]:
    """Return cluster medoids for a symmetric distance matrix, by modified k-means.

    The algorithm is deterministic. It repeatedly splits the cluster of greatest total distance at
    its two most distant members, and then iterates assignment and medoid updates.
    """
    distances = distances * (1 - np.eye(len(distances)))
    medoids = [int(distances.sum(axis=1).argmin())]
    for _ in range(max_clusters - 1):
        assignments = distances[medoids].argmin(axis=0)
        widest = int(np.bincount(assignments, distances[medoids].min(axis=0)).argmax())
        members = np.flatnonzero(assignments == widest)
        farthest_pair = divmod(int(distances[np.ix_(members, members)].argmax()), len(members))
        medoids[widest : widest + 1] = members[list(farthest_pair)]
        for _ in range(MAX_K_MEANS_ITERATIONS):
            assignments = distances[medoids].argmin(axis=0)
            updated = []
            for cluster in np.unique(assignments):
                members = np.flatnonzero(assignments == cluster)
                total_distances = distances[np.ix_(members, members)].sum(axis=1)
                updated.append(int(members[total_distances.argmin()]))
            if updated == medoids:
                break
            medoids = updated
    return medoids
