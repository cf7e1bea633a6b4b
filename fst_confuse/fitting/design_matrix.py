"""The design matrix of the log-linear channel model.

Cells that share a feature share its weight, so the counts of one cell inform the others.
"""

from collections.abc import Hashable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fst_confuse.channel.contexts import strip_context
from fst_confuse.channel.features import (
    BROAD_PRIOR_STD,
    CELL_PRIOR_STD,
    SHARED_PRIOR_STD,
    ConfusionFeature,
    extract_confusion_features,
)
from fst_confuse.channel.noise import FloatArray
from fst_confuse.language.phone_features import PhoneFeatures, get_alphabet_features
from fst_confuse.phones import CONSONANT_IPA, EPSILON, VOWEL_IPA, Alphabet

CONTEXT_PRIOR_SCALE = 0.5  # the value of a feature's context-specific copy, relative to its own


def get_phone_kind(phone: str) -> str:
    """Return `consonant` or `vowel` for an English phone, and `<eps>` for `<eps>`."""
    if phone in CONSONANT_IPA:
        return "consonant"
    return "vowel" if phone in VOWEL_IPA else phone


def _list_cell_features(
    spoken: str, heard: str, phone_features: dict[str, PhoneFeatures]
) -> list[ConfusionFeature]:
    """List the features of one confusion. Either phone may be `<eps>` or user-defined."""
    edit_type = (spoken == EPSILON, heard == EPSILON)
    if spoken in phone_features and heard in phone_features:
        features = list(extract_confusion_features(phone_features[spoken], phone_features[heard]))
    else:
        features = [ConfusionFeature(edit_type, BROAD_PRIOR_STD)]
    return [
        *features,
        ConfusionFeature(("spoken", spoken, edit_type), SHARED_PRIOR_STD),
        ConfusionFeature(("heard", heard, edit_type), SHARED_PRIOR_STD),
        ConfusionFeature(("unordered pair", frozenset((spoken, heard))), CELL_PRIOR_STD),
        ConfusionFeature(("cell", spoken, heard), CELL_PRIOR_STD / 2),
    ]


class DesignMatrix:
    """A sparse linear map from weights with standard normal priors to a table of log odds.

    The odds of a cell are against its row's correct cell: the phone being heard as itself, or no
    insertion.

    Attributes:
        shape: The table's shape, (spoken + 1, heard + 1).
        weight_count: The number of features.
        correct_columns: For each row of the table, the column of its correct cell.
    """

    def __init__(
        self, spoken: tuple[str, ...], heard: tuple[str, ...], alphabet: Alphabet | None = None
    ) -> None:
        rows, columns = (*spoken, EPSILON), (*heard, EPSILON)
        plain_phones = dict.fromkeys(map(strip_context, rows))
        phone_features = get_alphabet_features(alphabet or Alphabet.from_phones(heard))
        features_by_pair = {
            (phone, heard_phone): _list_cell_features(phone, heard_phone, phone_features)
            for phone, heard_phone in product(plain_phones, columns)
            if phone != heard_phone
        }
        index_by_feature: dict[Hashable, int] = {}
        entries = []
        for cell, (symbol, heard_phone) in enumerate(product(rows, columns)):
            phone = strip_context(symbol)
            context = symbol.removeprefix(phone)
            for name, value in features_by_pair.get((phone, heard_phone), ()):
                index = index_by_feature.setdefault(name, len(index_by_feature))
                entries.append((cell, index, value))
                if context:
                    index = index_by_feature.setdefault((context, name), len(index_by_feature))
                    entries.append((cell, index, value * CONTEXT_PRIOR_SCALE))
        cells, feature_indices, values = zip(*entries, strict=True)
        self.shape = (len(rows), len(columns))
        self.weight_count = len(index_by_feature)
        self.correct_columns: NDArray[np.intp] = np.array(
            [columns.index(strip_context(symbol)) for symbol in rows]
        )
        self._matrix = sparse.csr_array(
            (values, (cells, feature_indices)), (len(rows) * len(columns), self.weight_count)
        )

    def compute_log_odds(self, weights: FloatArray) -> FloatArray:
        return np.asarray(self._matrix @ weights).reshape(self.shape)

    def backpropagate_gradient(self, log_odds_gradient: FloatArray) -> FloatArray:
        """Convert a gradient with respect to the log odds to one with respect to the weights."""
        return np.asarray(log_odds_gradient.ravel() @ self._matrix)
