"""Build data/callsigns/faa.tsv. Usage: scripts/build-data operators FAA_TABLE IATA_CODES

FAA_TABLE has the designators and telephony names of FAA JO 7340.2, and IATA_CODES has `icao` and
`iata` columns. data/callsigns/README.md says where to get them, and under what licences.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from fst_confuse.callsigns.telephony import read_operators
from fst_confuse.spreadsheets import write_rows

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "data" / "callsigns"
LICENCE_HEADER = """\
# Made by scripts/build-data operators from FlightGazer-airlines-db, a copy of FAA JO 7340.2.
# This file is under the Open Database License 1.0: https://opendatacommons.org/licenses/odbl/1-0/
"""


def normalize_telephony(name: str) -> str:
    """Return a name as capitalised words. A word without a vowel, such as BMW, is spelled out."""
    words = re.findall("[A-Z']+", name.upper())
    return " ".join(w.capitalize() if re.search("[AEIOUY]", w) else " ".join(w) for w in words)


def main(faa_table: str, iata_codes: str) -> None:
    major_operators = read_operators(DATA_DIRECTORY / "operators.tsv")
    names = {
        operator.designator: normalize_telephony(operator.name)
        for operator in read_operators(faa_table)
    }
    pairs = {(operator.designator, operator.iata) for operator in read_operators(iata_codes)}
    pairs = {(icao, iata) for icao, iata in pairs if icao in names and len(iata) == 2}
    # Keep only unambiguous codes: those with one owner, which no major operator holds.
    owner_counts = Counter(
        [iata for _, iata in pairs] + [operator.iata for operator in major_operators]
    )
    codes = {icao: iata for icao, iata in sorted(pairs) if owner_counts[iata] == 1}
    rows = [(icao, codes.get(icao, ""), name) for icao, name in sorted(names.items()) if name]
    with (DATA_DIRECTORY / "faa.tsv").open("w", encoding="utf-8", newline="") as stream:
        stream.write(LICENCE_HEADER)
        write_rows(stream, [("designator", "iata", "telephony"), *rows], "\t")
    print(f"{len(rows):,} operators, {len(codes):,} with an IATA code")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
