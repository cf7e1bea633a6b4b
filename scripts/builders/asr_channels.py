"""Measure data/channels/asr-*.tsv. Usage: scripts/build-data asr-channels [LIBRISPEECH_MANIFEST]"""

import sys
from pathlib import Path

from fst_confuse.audio.conditions import Condition
from fst_confuse.audio.measurement import measure
from fst_confuse.channel.tables import write_channel
from fst_confuse.files import atomic_write, read_text

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_MANIFEST = ROOT.parent / "shared/data/speech/librispeech/manifest.tsv"
BANDS = {"asr-wideband": None, "asr-telephone": (300, 3400), "asr-radio": (300, 2500)}


def main(manifest: str | Path = DEFAULT_MANIFEST) -> None:
    for name, band in BANDS.items():
        result = measure(manifest, condition=Condition(band=band))
        bandwidth = f"through {band[0]}-{band[1]} Hz" if band else "unfiltered"
        description = (
            f"pocketsphinx's phone errors on read English, {bandwidth}: "
            f"{result.accuracy:.1%} phone accuracy on {result.phones} phones."
        )
        with atomic_write(ROOT / "data" / "channels" / f"{name}.tsv") as temporary_path:
            write_channel(result.channel, temporary_path)
            temporary_path.write_text(
                f"# {description}\n{read_text(temporary_path)}", encoding="utf-8"
            )
        print(f"{name}: {description}")


if __name__ == "__main__":
    main(*sys.argv[1:])
