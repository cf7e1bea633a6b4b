"""Build the channels of human listeners from syllable tests and a corpus of word confusions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logit

from builders.human_channels.corpus import ConfusionCorpus
from builders.human_channels.syllables import ListeningTest, SyllableModel, fit_syllable_model
from fst_confuse.channel import Channel
from fst_confuse.channel.noise import FloatArray, normalize_rows
from fst_confuse.channel.tables import read_counts
from fst_confuse.fitting.design_matrix import DesignMatrix
from fst_confuse.fitting.loglinear import compute_probabilities, fit_adjustment
from fst_confuse.fitting.word_corpus import (
    PLAIN_PHONE_COUNT,
    PLAIN_ROWS,
    SAME_KIND_MASK,
    SPOKEN_SYMBOLS,
    WordAdjustment,
    WordFitConfig,
    compute_phone_accuracies,
    expand_to_contexts,
    fit_word_adjustment,
)
from fst_confuse.phones import CONSONANTS, ENGLISH_PHONES, VOWELS

SNR_LEVELS = (-18.0, -12.0, -6.0, 0.0, 6.0, 12.0, 18.0)  # the highest stands for quiet
DEFAULT_SNR = 0.0
RADIO_SNR = 12.0

REFERENCE_STUDY = "Miller and Nicely"
_HILLENBRAND_WEIGHT = 0.2  # each of its recordings was judged 20 times
_ACCURACY_ITERATION_COUNT = 30
# [spoken symbol, heard phone] masks: the responses that a syllable test allows; the correct one.
_CLOSED_SET_MASK = SAME_KIND_MASK[PLAIN_ROWS]
_CORRECT_MASK = np.eye(PLAIN_PHONE_COUNT + 1, dtype=np.bool_)[PLAIN_ROWS]


def find_miller_nicely_files(directory: Path) -> dict[float, Path]:
    """Return the paths of Miller and Nicely's six wide-band tables, by SNR."""
    paths = sorted(directory.glob("miller_nicely1955/t0[1-6]_*"))
    return dict(zip(SNR_LEVELS[:-1], paths, strict=True))


def _read_cutler_tests(directory: Path, listener_group: str) -> list[ListeningTest]:
    return [
        ListeningTest.from_counts(
            read_counts(directory / f"cutler2004/{listener_group}_{position}_{kind}_snr0.tsv"),
            study=f"Cutler, {position}",
            condition=f"{kind} in babble",
        )
        for position in ("initial", "final")
        for kind in ("consonants", "vowels")
    ]


def read_syllable_tests(directory: Path, held_out_snr: float | None = None) -> list[ListeningTest]:
    """Read the tests of native listeners, except Miller and Nicely's table at `held_out_snr`."""

    def read_test(path: str, study: str, condition: str, weight: float = 1) -> ListeningTest:
        counts = read_counts(directory / path)
        return ListeningTest.from_counts(counts, study, condition, weight=weight)

    return [
        *(
            ListeningTest.from_counts(read_counts(path), REFERENCE_STUDY, f"{snr:g} dB")
            for snr, path in find_miller_nicely_files(directory).items()
            if snr != held_out_snr
        ),
        *_read_cutler_tests(directory, "native"),
        read_test("cooke2008/noise_percent.tsv", "Cooke", "consonants in noise"),
        read_test("cooke2008/quiet_percent.tsv", "Cooke", "consonants in quiet"),
        read_test(
            "hillenbrand1995/vowels_quiet.tsv",
            "Hillenbrand",
            "vowels in quiet",
            weight=_HILLENBRAND_WEIGHT,
        ),
    ]


def _interpolate_noise_figures(by_condition: Mapping[str, float]) -> FloatArray:
    """Return [SNR level, context-independent row, 1] noise figures.

    Vowels were tested only in babble and in quiet, so their noise figures are interpolated as a
    function of the consonants'.
    """
    by_snr = {
        snr: by_condition[f"{snr:g} dB"] for snr in SNR_LEVELS if f"{snr:g} dB" in by_condition
    }
    by_snr[SNR_LEVELS[-1]] = by_condition["consonants in quiet"]
    if SNR_LEVELS[0] not in by_snr:  # held out: extrapolate linearly
        by_snr[SNR_LEVELS[0]] = max(2 * by_snr[SNR_LEVELS[1]] - by_snr[SNR_LEVELS[2]], 0)
    consonants = np.interp(SNR_LEVELS, sorted(by_snr), [by_snr[snr] for snr in sorted(by_snr)])
    consonant_knots, vowel_knots = (
        [0, by_condition[f"{kind} in babble"], by_condition[f"{kind} in quiet"]]
        for kind in ("consonants", "vowels")
    )
    vowels = np.interp(consonants, consonant_knots, vowel_knots)
    by_kind = np.stack([consonants, vowels], axis=1)
    return np.repeat(by_kind, [len(CONSONANTS), len(VOWELS) + 1], axis=1)[:, :, None]


@dataclass(frozen=True)
class ListenerModel:
    """The parameters fitted to native listeners.

    Attributes:
        data_directory: Contains the confusion tables, in a subdirectory for each study.
        syllable_model: Phone confusions in nonsense syllables.
        noise_figures: [SNR level, context-independent row, 1] scales of the shared log odds.
        word_adjustment: How confusions in words differ from those in syllables.
        snr: The SNR at which `word_adjustment` was fitted, and the channels' default.
    """

    data_directory: Path
    syllable_model: SyllableModel
    noise_figures: FloatArray
    word_adjustment: WordAdjustment
    snr: float

    @classmethod
    def fit(
        cls,
        data_directory: Path,
        corpus: ConfusionCorpus,
        *,
        snr: float = DEFAULT_SNR,
        held_out_snr: float | None = None,
    ) -> "ListenerModel":
        """Fit to all data except Miller and Nicely's table at `held_out_snr`."""
        syllable_model = fit_syllable_model(
            read_syllable_tests(data_directory, held_out_snr),
            DesignMatrix(ENGLISH_PHONES, ENGLISH_PHONES),
            reference_study=REFERENCE_STUDY,
        )
        noise_figures = _interpolate_noise_figures(syllable_model.noise_figures)
        word_adjustment = fit_word_adjustment(
            noise_figures[SNR_LEVELS.index(snr)] * syllable_model.shared_log_odds,
            corpus.build_training_pairs(),
            corpus.build_ranking_dataset(),
            WordFitConfig(),
        )
        return cls(data_directory, syllable_model, noise_figures, word_adjustment, snr)

    def build_channels(self) -> list[Channel]:
        return [
            self.build_human_channel(),
            self._build_non_native_channel(),
            self._build_radio_channel(),
        ]

    def build_human_channel(self) -> Channel:
        about = (
            "Native listeners. Measured: 16 consonants from -18 to +12 dB (Miller and Nicely "
            "1955); 24 consonants and 15 vowels in babble (Cutler et al. 2004); consonants (Cooke "
            "and Scharenborg 2008) and vowels (Hillenbrand et al. 1995) in quiet, taken as +18 dB; "
            "contexts, deletions and insertions in words misheard at -8 to +1 dB (Marxer et al. "
            "2016). Extrapolated: the other consonants, all vowels, deletions and insertions at "
            "other SNRs, and the error rates of ax, oh, ia, ea and ua."
        )
        return self._build_channel("human", self.snr, np.zeros(1), about)

    def _build_non_native_channel(self) -> Channel:
        native_tests = _read_cutler_tests(self.data_directory, "native")
        dutch_tests = _read_cutler_tests(self.data_directory, "dutch")
        offset = fit_adjustment(
            DesignMatrix(ENGLISH_PHONES, ENGLISH_PHONES),
            np.array([self.syllable_model.predict_log_odds(test) for test in native_tests]),
            np.array([test.counts for test in dutch_tests]),
        )
        about = (
            "Dutch listeners to English. Measured: how they differ from American listeners on 24 "
            "consonants and 15 vowels in babble at 0 dB (Cutler et al. 2004). Extrapolated: that "
            "difference to other SNRs and phones. The rest is the human channel's."
        )
        scales = self._compute_offset_scales(
            self.syllable_model.noise_figures["consonants in babble"]
        )
        return self._build_channel("non-native", self.snr, scales * offset, about)

    def _build_radio_channel(self) -> Channel:
        counts = read_counts(self.data_directory / "miller_nicely1955/t11_snr+12_200-2500hz.tsv")
        test = ListeningTest.from_counts(counts, REFERENCE_STUDY, f"{RADIO_SNR:g} dB")
        offset = fit_adjustment(
            DesignMatrix(ENGLISH_PHONES, ENGLISH_PHONES),
            self.syllable_model.predict_log_odds(test),
            test.counts,
        )
        about = (
            "Native listeners through a band of 200-2500 Hz. Measured: 16 consonants at +12 dB "
            "(Miller and Nicely 1955). Extrapolated: the band's effect on the other consonants and "
            "at other SNRs. The rest, vowels included, is the human channel's."
        )
        scales = self._compute_offset_scales(self.syllable_model.noise_figures[test.condition])
        consonant_mask = (np.arange(PLAIN_PHONE_COUNT + 1) < len(CONSONANTS))[:, None]
        return self._build_channel("radio", RADIO_SNR, scales * offset * consonant_mask, about)

    def _compute_offset_scales(self, noise_figure: float) -> FloatArray:
        """Return [SNR level, 1, 1] scales for a log-odds offset measured at `noise_figure`.

        More noise attenuates the offset. Less noise does not amplify it.
        """
        return np.minimum(self.noise_figures[:, :1] / noise_figure, 1)

    def _build_channel(self, name: str, snr: float, offsets: FloatArray, about: str) -> Channel:
        """Build a channel whose syllable log odds are the native listeners' plus `offsets`."""
        level_index = SNR_LEVELS.index(self.snr)
        native_log_odds = self.noise_figures * self.syllable_model.shared_log_odds
        word_offset = self.word_adjustment.log_odds_offset
        reference_table = compute_probabilities(
            expand_to_contexts(native_log_odds[level_index]) + word_offset
        )
        scales = self._compute_offset_scales(float(self.noise_figures[level_index, 0, 0]))
        tables = [
            self._build_table(log_odds, scale * word_offset, reference_table)
            for log_odds, scale in zip(native_log_odds + offsets, scales, strict=True)
        ]
        stored_tables = np.array(tables, np.float32)
        return Channel(name, snr, SPOKEN_SYMBOLS, ENGLISH_PHONES, stored_tables, SNR_LEVELS, about)

    def _build_table(
        self, syllable_log_odds: FloatArray, word_offset: FloatArray, reference_table: FloatArray
    ) -> FloatArray:
        """Build one SNR level's table, in which each phone keeps its accuracy in syllables.

        Open-set errors (deletions, insertions and vowel-consonant substitutions) keep the ratio to
        closed-set errors that they have in `reference_table`.
        """
        context_mixture = self.word_adjustment.context_mixture

        def compute_closed_set_error_rates(table: FloatArray) -> FloatArray:
            rates = 1 - normalize_rows(table * _CLOSED_SET_MASK)[_CORRECT_MASK]
            return np.append(rates[:-1], np.mean(context_mixture @ rates))[:, None]

        closed_set_totals = (reference_table * _CLOSED_SET_MASK).sum(axis=1, keepdims=True)
        open_set_odds = reference_table * ~_CLOSED_SET_MASK / closed_set_totals
        reference_rates = compute_closed_set_error_rates(reference_table)
        target_logits = logit(compute_phone_accuracies(compute_probabilities(syllable_log_odds)))
        odds = np.exp(expand_to_contexts(syllable_log_odds) + word_offset) * _CLOSED_SET_MASK
        for _ in range(_ACCURACY_ITERATION_COUNT):
            rates = compute_closed_set_error_rates(odds)
            table = normalize_rows(normalize_rows(odds) + open_set_odds * rates / reference_rates)
            table[:PLAIN_PHONE_COUNT] = context_mixture @ table
            residuals = target_logits - logit(compute_phone_accuracies(table))
            odds[_CORRECT_MASK] *= np.exp(np.append(residuals, 0))[PLAIN_ROWS]
        return table
