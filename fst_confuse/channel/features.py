"""Language-independent phonetic features of a confusion, for log-linear models of the channel.

Every weight of those models has a standard normal prior, so a feature's value is also the prior
standard deviation of its contribution to the log odds.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from fst_confuse.language.phone_features import NATURAL_CLASSES, RELEASES, PhoneFeatures

BROAD_PRIOR_STD = 2.0  # for a feature of a large part of the table
SHARED_PRIOR_STD = 0.5  # for a feature of a row, a column, or a pair of manners or places
CELL_PRIOR_STD = 0.5  # for a feature of one pair of phones

# English has no contrast of release, secondary articulation or exact place, so no listening test
# measured one. Each counts as this fraction of the nearest measured contrast: voicing for a
# release, and otherwise place of articulation.
_UNMEASURED_CONTRAST_SCALE = 0.5


class ConfusionFeature(NamedTuple):
    name: Hashable
    value: float


def extract_confusion_features(
    spoken: PhoneFeatures, heard: PhoneFeatures
) -> Iterator[ConfusionFeature]:
    """Yield the features of confusing `spoken` with `heard`. Either may describe `<eps>`."""
    yield ConfusionFeature((spoken.kind, heard.kind), BROAD_PRIOR_STD)
    manners = spoken.manner, heard.manner
    yield ConfusionFeature(("manner", manners), SHARED_PRIOR_STD)
    if spoken.kind != heard.kind:
        return
    differing_classes = spoken.classes ^ heard.classes
    for name in NATURAL_CLASSES:
        if name in differing_classes:
            yield ConfusionFeature(name, BROAD_PRIOR_STD / 2)
    coordinates = zip(spoken.vowel_coordinates, heard.vowel_coordinates, strict=True)
    for axis, (first, second) in enumerate(coordinates):
        yield ConfusionFeature(("vowel axis", axis), BROAD_PRIOR_STD * abs(first - second))
    if spoken.place:
        yield ConfusionFeature(("manners", frozenset(manners)), SHARED_PRIOR_STD)
        yield ConfusionFeature(("places", frozenset((spoken.place, heard.place))), SHARED_PRIOR_STD)
        yield ConfusionFeature(("same place", spoken.place == heard.place), BROAD_PRIOR_STD / 2)

    unmeasured_value = _UNMEASURED_CONTRAST_SCALE * BROAD_PRIOR_STD / 2
    differing_modifiers = spoken.modifiers ^ heard.modifiers
    if differing_modifiers.intersection(RELEASES):
        yield ConfusionFeature("voiceless", unmeasured_value)
    exact_place_differs = spoken.manner == heard.manner and spoken.exact_place != heard.exact_place
    has_minor_contrast = exact_place_differs or differing_modifiers.difference(RELEASES)
    if spoken.place and spoken.place == heard.place and has_minor_contrast:
        yield ConfusionFeature(("same place", False), unmeasured_value)
        yield ConfusionFeature(("same place", True), -unmeasured_value)
