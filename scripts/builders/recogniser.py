"""Fit the recogniser channel with fixed seeds, and write it to data/channels/."""

import argparse
from dataclasses import replace
from pathlib import Path

from builders.recogniser_channel.earnings import EarningsCorpus
from builders.recogniser_channel.fitting import (
    choose_threshold,
    estimate_real_and_random_errors,
    fit_rate_curve,
    fit_recogniser_channel,
)
from builders.recogniser_channel.utterances import count_usable_segments, read_utterances
from fst_confuse.channel.channel import STORED_KIND, STORED_VERSION
from fst_confuse.files import save_arrays

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("errors", type=Path, help="output of scripts/build-data recogniser-errors")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--output", type=Path, default=ROOT / "data" / "channels")
    arguments = parser.parse_args()

    earnings = EarningsCorpus(arguments.data / "recognisers" / "earnings21")
    held_out_words = {row.spoken for row in earnings.read_substitutions("dev")}
    utterances = read_utterances(arguments.errors)
    counts = sum(earnings.count_training_segments().values(), count_usable_segments(utterances))
    channel = fit_recogniser_channel(counts, held_out_words, fit_rate_curve(utterances))
    _, random_pair_errors = estimate_real_and_random_errors(
        channel, earnings.read_substitutions("train")
    )
    threshold = choose_threshold(random_pair_errors)
    channel = replace(channel, threshold=threshold)
    output_path = arguments.output / f"{channel.name}.npz"
    save_arrays(output_path, STORED_KIND, STORED_VERSION, *channel.to_stored())
    print(f"{output_path}: {channel.accuracy:.1%} phone accuracy at {channel.snr:g} dB")
    print(f"recommended threshold: {threshold:g}")


if __name__ == "__main__":
    main()
