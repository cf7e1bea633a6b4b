"""Train the template recogniser: LDA, clustering, averaging, and discriminative tuning."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fst_confuse.audio import dtw, features
from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.conditions import Condition
from fst_confuse.audio.dtw import FREE_SKIP
from fst_confuse.audio.endpoints import find_speech_span
from fst_confuse.audio.features import (
    AcousticFeatures,
    Frames,
    compute_distances,
    convert_to_references,
)
from fst_confuse.audio.recogniser import Recogniser
from fst_confuse.audio.recordings import Manifest, Recording, read_manifest
from fst_confuse.audio.templates import align_to_template, average_examples, cluster_examples
from fst_confuse.errors import InputError, log_warning
from fst_confuse.progress import track_progress

# Data augmentation that makes IMELDA robust to noise and tilt (Hunt et al., 1990).
AUGMENTATIONS = (Condition(snr=15), Condition(tilt=6))
LDA_ITERATIONS = 2  # each realigns the examples under the previous projection
MARGIN_FRAMES = 5  # retained on each side of the detected speech
RECORDINGS_PER_TEMPLATE = 15  # averages generalise to new speakers better than single examples
MAX_DEFAULT_TEMPLATES = 8
SPREAD_LAG_FRAMES = 5  # see `Recogniser.spread`

TUNING_EPOCHS = 6
LEARNING_RATE = 0.025  # in units of `Recogniser.spread`; it decays linearly to 0
TUNING_MARGIN = 1.25  # in nats, added to the cost of the correct word
MIN_GRADIENT_WEIGHT = 0.03  # a template with a smaller weight is not updated
# The gradient is damped below this posterior: such examples are often mislabelled or truncated.
POSTERIOR_FLOOR = 0.1
_UNALIGNABLE_COST = 1e9  # a finite replacement for the cost of a template that has no path


class _TrainingExample(NamedTuple):
    """A recording's features, the original first and then each augmentation, and its endpoints."""

    variants: list[AcousticFeatures]
    speech_span: slice

    def project_speech(self, transform: Frames) -> Frames:
        return self.variants[0].frames[self.speech_span] @ transform


_ExamplesByWord = dict[str, list[_TrainingExample]]


def train(
    manifest: Manifest,
    *,
    kind: str = "imelda2",
    templates: int | None = None,
    tune: bool = True,
    condition: Condition | None = None,
    seed: int = 0,
) -> Recogniser:
    """Train templates for each distinct text in a manifest. One recording of each is sufficient.

    Args:
        manifest: Recordings of one word each, or of one phrase that is modelled as a unit.
        kind: The feature kind: `imelda2`, `imelda1`, `cepstrum` or `lpc`.
        templates: The number per word. By default one for every 15 recordings, up to 8.
        tune: Apply discriminative tuning. It is ignored for `lpc`.
        condition: A degradation to apply first.
        seed: Seeds any added noise, and the order of examples in tuning.
    """
    if kind not in features.FEATURE_KINDS or (templates is not None and templates < 1):
        kinds = ", ".join(features.FEATURE_KINDS)
        raise InputError(f"templates must be positive, and kind must be one of {kinds}")
    rng = np.random.default_rng(seed)
    batch = UtteranceBatch(read_manifest(manifest), features.SAMPLE_RATE, condition, seed)
    examples_by_word = _load_examples(batch, kind, rng)
    backgrounds = [
        [variant.background for variant in example.variants]
        for examples in examples_by_word.values()
        for example in examples
    ]
    silences = np.mean(backgrounds, axis=0)
    transform: Frames = np.eye(silences.shape[1])
    if kind in features.LDA_DIMENSIONS:
        for _ in range(LDA_ITERATIONS):
            transform = _reestimate_lda(examples_by_word.values(), transform, kind)

    labels, references, lag_distances = [], [], []
    for word, examples in examples_by_word.items():
        projected = [example.project_speech(transform) for example in examples]
        default_count = min(
            math.ceil(len(examples) / RECORDINGS_PER_TEMPLATE), MAX_DEFAULT_TEMPLATES
        )
        for members in cluster_examples(projected, templates or default_count, kind):
            template = average_examples([projected[i] for i in members], kind)
            labels.append(word)
            references.append(convert_to_references(template, kind))
        for frames in projected:
            distances = compute_distances(frames, convert_to_references(frames, kind), kind)
            lag_distances.append(distances.diagonal(SPREAD_LAG_FRAMES))
    recogniser = Recogniser(
        kind=kind,
        labels=tuple(labels),
        spread=float(np.concatenate(lag_distances).mean()),
        bounds=np.cumsum([0, *map(len, references)]),
        references=np.vstack(references),
        silences=silences,
        transform=transform,
    )
    if tune and kind != "lpc":
        _tune_templates(recogniser, examples_by_word, rng)
    return recogniser


def _load_examples(
    batch: UtteranceBatch[Recording], kind: str, rng: np.random.Generator
) -> _ExamplesByWord:
    augmentations = AUGMENTATIONS if kind in features.LDA_DIMENSIONS else ()
    examples = defaultdict(list)
    for recording, samples in batch:
        augmented = [condition.apply(samples, batch.rate, rng) for condition in augmentations]
        variants = [features.extract_features(signal, kind) for signal in (samples, *augmented)]
        start, end = find_speech_span(variants[0].levels, max_segments=len(recording.words))
        speech_span = slice(max(start - MARGIN_FRAMES, 0), end + MARGIN_FRAMES)
        examples[recording.text].append(_TrainingExample(variants, speech_span))
    for text in sorted({recording.text for recording in batch.utterances} - set(examples)):
        log_warning(f"'{text}' has no usable recording, so it will never be recognised")
    return dict(sorted(examples.items()))


def _reestimate_lda(
    example_groups: Iterable[Sequence[_TrainingExample]], transform: Frames, kind: str
) -> Frames:
    """Fit LDA with one class for each frame of each word's average, aligned under `transform`."""
    frames, classes, class_offset = [], [], 0
    for examples in example_groups:
        projected = [example.project_speech(transform) for example in examples]
        template = average_examples(projected, kind)
        for example, speech in zip(examples, projected, strict=True):
            example_indices, template_indices = align_to_template(speech, template, kind)
            for variant in example.variants:  # [::2] undoes the alignment's oversampling
                frames.append(variant.frames[example.speech_span][example_indices[::2]])
                classes.append(class_offset + template_indices[::2])
        class_offset += len(template)
    dimension = features.LDA_DIMENSIONS[kind]
    return features.fit_lda(np.vstack(frames), np.concatenate(classes), dimension)


def _tune_templates(
    recogniser: Recogniser, examples_by_word: _ExamplesByWord, rng: np.random.Generator
) -> None:
    """Run stochastic gradient ascent on the correct word's log posterior.

    The posterior is a softmax over the templates' DTW costs. `recogniser.references` is mutated.
    """
    references, offsets = recogniser.references, recogniser.bounds
    labels = np.array(recogniser.labels)
    dataset = [
        (labels == word, *recogniser.prepare_frames(variant))
        for word, examples in examples_by_word.items()
        for example in examples
        for variant in example.variants
    ]
    order = np.concatenate([rng.permutation(len(dataset)) for _ in range(TUNING_EPOCHS)])
    step_sizes = np.linspace(LEARNING_RATE * recogniser.spread, 0, len(order))
    schedule = zip(order, step_sizes, strict=True)
    for index, step_size in track_progress(schedule, "tuning", len(order)):
        is_correct, frames, silence_costs = dataset[index]
        distances = compute_distances(frames, references, recogniser.kind)
        costs = dtw.score_templates(distances, silence_costs, offsets, FREE_SKIP)
        costs = np.minimum(costs / recogniser.spread, _UNALIGNABLE_COST)
        costs[is_correct] += TUNING_MARGIN
        posteriors = np.exp(costs.min() - costs)
        posteriors /= posteriors.sum()
        correct_posterior = posteriors[is_correct].sum()
        weights = np.where(is_correct, posteriors, 0) - posteriors * correct_posterior
        weights /= max(correct_posterior, POSTERIOR_FLOOR)
        needs_update = (np.abs(weights) > MIN_GRADIENT_WEIGHT) & (costs < _UNALIGNABLE_COST)
        for template in np.flatnonzero(needs_update):
            start, end = offsets[template : template + 2]
            padded = dtw.pad_with_silence(distances[:, start:end].copy(), silence_costs)
            totals = dtw.accumulate_costs(padded, FREE_SKIP)
            path = dtw.backtrace_path(totals, FREE_SKIP)[1:-1] - 1 + start
            times = np.flatnonzero((path >= start) & (path < end))
            rows = path[times]
            directions = (frames[times] - references[rows]) / (distances[times, rows, None] + 1e-3)
            updates = step_size * weights[template] * directions
            np.add.at(references, rows, updates.astype(np.float32))
