"""Extrapolate an English channel to other phones by ridge regression on phonetic features.

The log odds of each English confusion, against the phone being heard correctly, are regressed on
the confusion's features. A confusion between two phones that English also has keeps its measured
odds, and any other takes the predicted odds. Outside English, only consonants count as shared.
"""

from collections.abc import Collection, Hashable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst_confuse.channel.contexts import (
    CONSONANT_CONTEXTS,
    VOWEL_CONTEXTS,
    list_context_phones,
    strip_context,
)
from fst_confuse.channel.features import (
    SHARED_PRIOR_STD,
    ConfusionFeature,
    extract_confusion_features,
)
from fst_confuse.channel.noise import FloatArray, normalize_rows
from fst_confuse.language.phone_features import PhoneFeatures, get_alphabet_features
from fst_confuse.phones import CONSONANTS, ENGLISH_PHONES, EPSILON, IPA, Alphabet

_MIN_ODDS = 1e-7  # keeps the log odds of a zero cell finite
_RESIDUAL_VARIANCE = 1.0  # of a cell's log odds about the prediction; the ridge penalty
_MIN_TONE_COMPETITORS = 4  # a tone's error odds are divided among at least this many other tones
_ENGLISH_SYMBOLS = (*ENGLISH_PHONES, EPSILON)
_ENGLISH_CONSONANT_BY_IPA = {IPA[phone]: phone for phone in CONSONANTS}
_CONTEXTS = (None, *CONSONANT_CONTEXTS, *VOWEL_CONTEXTS)


class _RegressionPhone(NamedTuple):
    """The regression's input for a phone or `<eps>`."""

    english_symbol: str | None  # the identical English symbol, if any
    features: PhoneFeatures


def extrapolate_tables(
    spoken: Sequence[str], tables: FloatArray, target: Alphabet, held_out: Collection[str] = ()
) -> tuple[tuple[str, ...], FloatArray]:
    """Extrapolate an English channel's tables to the phones of `target`.

    Args:
        spoken: The English channel's spoken symbols. Its heard symbols are `ENGLISH_PHONES`.
        tables: [level, spoken + 1, heard + 1], as in `Channel.tables`.
        held_out: English phones to exclude from training, for cross-validation.

    Returns:
        The new spoken symbols, and tables whose heard symbols are `target.phones`.
    """
    has_contexts = len(spoken) > len(ENGLISH_PHONES)
    contexts = _CONTEXTS if has_contexts else (None,)
    english_log_odds = _compute_log_odds(spoken, tables, contexts)
    log_odds = _extrapolate_log_odds(english_log_odds, target, held_out)

    target_spoken = (*target.phones, *(list_context_phones(target) if has_contexts else ()))
    row_symbols, plain_symbols = (*target_spoken, EPSILON), (*target.phones, EPSILON)
    plain_rows = [plain_symbols.index(strip_context(symbol)) for symbol in row_symbols]
    context_indices = [contexts.index(symbol.partition("/")[2] or None) for symbol in row_symbols]
    odds = np.exp(log_odds[plain_rows, :, :, context_indices]).transpose(2, 0, 1)
    if not tables[:, :-1, -1].any():  # a channel without deletions gains none
        odds[:, :-1, -1] = 0
    if tables[:, -1, :-1].any():
        # The insertion rate does not depend on the size of the phone inventory.
        insertion_odds = tables[:, -1, :-1].sum(axis=1) / tables[:, -1, -1]
        odds[:, -1, :-1] = normalize_rows(odds[:, -1, :-1]) * insertion_odds[:, None]
    else:
        odds[:, -1, :-1] = 0
    return target_spoken, normalize_rows(odds)


def _compute_log_odds(
    spoken: Sequence[str], tables: FloatArray, contexts: Sequence[str | None]
) -> FloatArray:
    """Return the log odds of each cell against its row's correct cell.

    Returns:
        [spoken, heard, level, context], with `_ENGLISH_SYMBOLS` on the first two axes.
    """
    row_by_symbol = {symbol: row for row, symbol in enumerate((*spoken, EPSILON))}
    rows = [
        [row_by_symbol.get(f"{phone}/{context}", row_by_symbol[phone]) for context in contexts]
        for phone in _ENGLISH_SYMBOLS
    ]
    probabilities = np.maximum(tables[:, rows].transpose(1, 3, 0, 2), _MIN_ODDS**2)
    correct = probabilities[np.diag_indices(len(rows))]
    return np.asarray(np.log(np.clip(probabilities / correct[:, None], _MIN_ODDS, 1 / _MIN_ODDS)))


def _extrapolate_log_odds(
    english_log_odds: FloatArray, target: Alphabet, held_out: Collection[str]
) -> FloatArray:
    """Return the equivalent of `english_log_odds` for the phones of `target` and `<eps>`."""
    english_features = get_alphabet_features(Alphabet())
    target_features = get_alphabet_features(target)
    target_symbols = (*target.phones, EPSILON)
    is_tone = np.array([target_features[symbol].kind == "tone" for symbol in target_symbols])
    target_phones = [
        _RegressionPhone(
            _find_english_symbol(symbol, target, held_out),
            # Schwa is a placeholder for a tone, whose confusions are overwritten below.
            english_features["ax"] if is_tone[index] else target_features[symbol],
        )
        for index, symbol in enumerate(target_symbols)
    ]
    log_odds = _predict_log_odds(
        english_log_odds,
        [_RegressionPhone(symbol, english_features[symbol]) for symbol in _ENGLISH_SYMBOLS],
        target_phones,
        is_training=np.array([symbol not in held_out for symbol in _ENGLISH_SYMBOLS]),
    )

    english_index_by_target = {
        index: _ENGLISH_SYMBOLS.index(phone.english_symbol)
        for index, phone in enumerate(target_phones)
        if phone.english_symbol
    }
    shared, originals = list(english_index_by_target), list(english_index_by_target.values())
    log_odds[np.ix_(shared, shared)] = english_log_odds[np.ix_(originals, originals)]

    if is_tone.any():
        # A tone is confused only with other tones, about as often as a vowel with other vowels.
        vowels = [english_features[symbol].kind == "vowel" for symbol in _ENGLISH_SYMBOLS]
        vowel_error_odds = np.exp(english_log_odds[np.ix_(vowels, vowels)]).sum(axis=1) - 1
        is_segment = np.append(~is_tone[:-1], False)
        log_odds[np.ix_(is_tone, is_segment)] = np.log(_MIN_ODDS)
        log_odds[np.ix_(is_segment, is_tone)] = np.log(_MIN_ODDS)
        competitor_count = max(is_tone.sum() - 1, _MIN_TONE_COMPETITORS)
        tone_odds = vowel_error_odds.mean(axis=0) / competitor_count
        log_odds[np.ix_(is_tone, is_tone)] = np.log(tone_odds)
    log_odds[np.diag_indices(len(target_symbols))] = 0
    return log_odds


def _find_english_symbol(symbol: str, alphabet: Alphabet, held_out: Collection[str]) -> str | None:
    """Return the English symbol whose measured odds apply to `symbol` of `alphabet`, if any."""
    is_english = alphabet.is_arpabet or symbol == EPSILON
    english = symbol if is_english else _ENGLISH_CONSONANT_BY_IPA.get(symbol)
    return english if english in _ENGLISH_SYMBOLS and english not in held_out else None


def _predict_log_odds(
    english_log_odds: FloatArray,
    english_phones: Sequence[_RegressionPhone],
    target_phones: Sequence[_RegressionPhone],
    is_training: NDArray[np.bool_],
) -> FloatArray:
    """Fit one ridge regression for each level and context, and predict every target confusion.

    Args:
        english_log_odds: [spoken, heard, level, context].
        is_training: For each of `english_phones`, whether its confusions are training data.
    """
    column_by_feature: dict[Hashable, int] = {}
    english_design = _build_design_matrix(english_phones, column_by_feature, add_columns=True)
    off_diagonal = ~np.eye(len(english_phones), dtype=np.bool_)
    training_cells = (is_training[:, None] & is_training & off_diagonal).ravel()
    design = english_design[training_cells]
    observed = english_log_odds.reshape(len(english_design), -1)[training_cells]
    penalty = _RESIDUAL_VARIANCE * np.eye(len(column_by_feature))
    weights = np.linalg.solve(design.T @ design + penalty, design.T @ observed)
    predicted = _build_design_matrix(target_phones, column_by_feature, add_columns=False) @ weights

    # Regression on logs underestimates the mean odds (Jensen's inequality), so restore the total
    # odds of each kind of confusion, such as vowel to consonant.
    training_kinds = _list_confusion_kinds(english_phones)[training_cells]
    target_kinds = _list_confusion_kinds(target_phones)
    fitted = design @ weights
    for kind in set(training_kinds):
        mask = training_kinds == kind
        correction = np.exp(observed[mask]).sum(axis=0) / np.exp(fitted[mask]).sum(axis=0)
        predicted[target_kinds == kind] += np.log(correction)
    # No single confusion may be likelier than the correct phone.
    shape = (len(target_phones), len(target_phones), *english_log_odds.shape[2:])
    return np.asarray(np.minimum(predicted, 0).reshape(shape))


def _list_confusion_kinds(phones: Sequence[_RegressionPhone]) -> NDArray[np.str_]:
    kinds = [phone.features.kind for phone in phones]
    return np.array([f"{spoken} {heard}" for spoken, heard in product(kinds, repeat=2)])


def _build_design_matrix(
    phones: Sequence[_RegressionPhone], column_by_feature: dict[Hashable, int], *, add_columns: bool
) -> FloatArray:
    """Return one row of feature values for each (spoken, heard) pair of `phones`.

    Args:
        add_columns: Whether to add new features to `column_by_feature`, or to ignore them.
    """
    entries = []
    for row, (spoken, heard) in enumerate(product(phones, repeat=2)):
        edit_type = (spoken.english_symbol == EPSILON, heard.english_symbol == EPSILON)
        features = (
            *extract_confusion_features(spoken.features, heard.features),
            ConfusionFeature(("spoken", spoken.english_symbol, edit_type), SHARED_PRIOR_STD),
            ConfusionFeature(("heard", heard.english_symbol, edit_type), SHARED_PRIOR_STD),
        )
        for name, value in features:
            if add_columns or name in column_by_feature:
                column = column_by_feature.setdefault(name, len(column_by_feature))
                entries.append((row, column, value))
    rows, columns, values = zip(*entries, strict=True)
    design = np.zeros((len(phones) ** 2, len(column_by_feature)))
    np.add.at(design, (rows, columns), values)
    return design
