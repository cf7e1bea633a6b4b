"""Fit the human, non-native and radio channels, and write them to data/channels/."""

import argparse
from pathlib import Path

from builders.human_channels.corpus import ConfusionCorpus
from builders.human_channels.model import ListenerModel
from fst_confuse.channel.channel import STORED_KIND, STORED_VERSION
from fst_confuse.files import save_arrays

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--output", type=Path, default=ROOT / "data" / "channels")
    arguments = parser.parse_args()

    corpus = ConfusionCorpus.from_directory(arguments.data / "words")
    model = ListenerModel.fit(arguments.data / "phonemes", corpus)
    for channel in model.build_channels():
        output_path = arguments.output / f"{channel.name}.npz"
        save_arrays(output_path, STORED_KIND, STORED_VERSION, *channel.to_stored())
        print(f"{output_path}: {channel.accuracy:.1%} phone accuracy at {channel.snr:g} dB")


if __name__ == "__main__":
    main()
