"""Build docs/images/report.png: the top of a `check` report, rendered by Chromium.

It needs `chromium` on the PATH. The committed image uses the Inter font (Debian's fonts-inter).
"""

import contextlib
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from fst_confuse import Model
from fst_confuse.report.vocabulary_pages import check_page

OUTPUT_PATH = Path(__file__).resolve().parents[2] / "docs" / "images" / "report.png"
WIDTH, HEIGHT = 1040, 1344  # CSS pixels
DEVICE_SCALE = 1.5
MAX_BYTES = 200_000
COMMANDS = (
    "call Mom", "call Tom", "play music", "pause music", "volume up", "volume down", "lights on",
    "lights off", "fifteen minutes", "fifty minutes", "open Zyntrix", "next track", "last track",
    "stop", "skip",
)  # fmt: skip


def capture_screenshot(html_path: Path) -> Image.Image:
    """Render `html_path` offline, keeping Chromium's files in the same directory."""
    directory = html_path.parent
    command = [
        "chromium", "--headless", "--disable-gpu", "--hide-scrollbars",
        "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={directory}/profile", f"--force-device-scale-factor={DEVICE_SCALE}",
        f"--window-size={WIDTH},{2 * HEIGHT}", f"--screenshot={directory}/screenshot.png",
    ]  # fmt: skip
    if os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium requires it when run as root
    subprocess.run([*command, html_path.as_uri()], check=True, capture_output=True, timeout=120)
    return Image.open(directory / "screenshot.png").convert("RGB")


def main() -> None:
    # The report shows the input's path, so use a relative one.
    with TemporaryDirectory() as directory, contextlib.chdir(directory):
        Path("commands.txt").write_text("\n".join(COMMANDS))
        check_page(Model().compile("commands.txt").check(top=6)).save("report.html")
        screenshot = capture_screenshot(Path("report.html").resolve())
    cropped = screenshot.crop((0, 0, WIDTH * DEVICE_SCALE, HEIGHT * DEVICE_SCALE))
    cropped.quantize(256, Image.Quantize.MAXCOVERAGE).save(OUTPUT_PATH, optimize=True)
    if (size := OUTPUT_PATH.stat().st_size) > MAX_BYTES:
        raise SystemExit(f"{OUTPUT_PATH} has {size:,} bytes; MAX_BYTES is {MAX_BYTES:,}")


if __name__ == "__main__":
    main()
