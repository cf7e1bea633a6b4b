"""The output of `audio test` and `audio verify`."""

import math
from typing import TYPE_CHECKING

from fst_confuse.report.output import Output, OutputTable

if TYPE_CHECKING:
    from fst_confuse.audio.evaluation import Results
    from fst_confuse.audio.verification import Verification

MAX_TEXT_ROWS = 10
FALSE_CLAIM_LABELS = {
    "one_phone": "words one phone away",
    "likely_one_phone": "those likely in the channel",
    "other_word": "other words",
    "phone": "single wrong phones",
}


def build_evaluation_output(results: "Results") -> Output:
    columns, curve = ("spoken", "heard", "count"), results.compute_rejection_curve()
    data = {
        "recordings": len(results.trials),
        "accuracy": results.accuracy,
        "weighted_word_error": results.weighted_word_error,
        "no_decision": results.no_decision,
        "confusions": [dict(zip(columns, row, strict=True)) for row in results.confusions],
        "rejection": [point._asdict() for point in curve],
        "results": [
            trial._asdict() | {"distance": None if trial.distance == math.inf else trial.distance}
            for trial in results.trials
        ],
        "skipped": results.skipped,
    }
    blocks: list[str | OutputTable] = [
        f"{results.accuracy:.1%} of {len(results.trials):,} recordings right"
        f"{_describe_skipped(results.skipped)}; "
        f"weighted word error {results.weighted_word_error:.1%}"
    ]
    errors = [(spoken, heard, n) for spoken, heard, n in results.confusions if spoken != heard]
    if errors:
        errors.sort(key=lambda row: -row[2])
        blocks.append(OutputTable(columns, errors[:MAX_TEXT_ROWS]))
    if errors and curve:
        rows = [
            (f"{point.threshold:.3f}", f"{point.no_decision:.1%}", f"{point.error:.1%}")
            for point in curve
        ]
        blocks.append(OutputTable(("reject above", "no decision", "errors in the rest"), rows))
    return Output(data, OutputTable(columns, results.confusions), blocks)


def build_verification_output(verification: "Verification") -> Output:
    words, tradeoffs = verification.words, verification.tradeoffs
    rates = {kind: tradeoff.equal_error_rate for kind, tradeoff in tradeoffs.items()}
    thresholds = {kind: tradeoff.threshold for kind, tradeoff in tradeoffs.items()}
    data = {
        "recordings": len(words),
        "equal_error_rate": rates,
        "threshold": thresholds,
        "results": [word._asdict() for word in words],
        "skipped": verification.skipped,
    }
    rows = [
        (label, len(tradeoffs[kind].false_scores), f"{rates[kind]:.1%}", thresholds[kind])
        for kind, label in FALSE_CLAIM_LABELS.items()
        if kind in tradeoffs
    ]
    columns = words[0]._fields
    blocks: list[str | OutputTable] = [
        OutputTable(("against", "claims", "equal error rate", "accept from"), rows),
        f"The least sure of {len(words):,} recordings{_describe_skipped(verification.skipped)}:",
        OutputTable(columns, sorted(words, key=lambda word: word.confidence)[:MAX_TEXT_ROWS]),
    ]
    return Output(data, OutputTable(columns, words), blocks)


def _describe_skipped(paths: tuple[str, ...]) -> str:
    return f" ({len(paths):,} more skipped)" if paths else ""
