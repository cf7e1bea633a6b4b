"""The cache of compiled functions across upgrades."""

import subprocess
import sys

SOURCE = """
from typing import NamedTuple
from fst_confuse.jit import jit

class {name}(NamedTuple):
    value: int

@jit
def get_value(record):
    return record.value

def main():
    print(get_value({name}(7)))
"""


def test_a_cache_that_names_a_renamed_type_is_not_loaded(tmp_path):
    for name in "OldRecord", "RenamedRecord":
        (tmp_path / "upgraded.py").write_text(SOURCE.format(name=name))
        command = [sys.executable, "-B", "-c", "import upgraded; upgraded.main()"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.stdout == "7\n", result.stderr
