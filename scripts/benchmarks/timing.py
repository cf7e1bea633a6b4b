"""Measure function calls and subprocesses in CPU time, which is least affected by other load."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

EXECUTABLE = str(Path(sys.executable).with_name("fst-confuse"))
MAX_REPEATED_SECONDS = 3  # a slower run is not repeated

# A child's peak RSS starts at its parent's, so the command runs under a small intermediate process.
_MEASURE_SCRIPT = """
import resource, subprocess, sys
if subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode > 1:  # 1 is a failed check
    sys.exit(1)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class ProcessUsage(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float


def time_call(
    function: Callable[..., object],
    setup: Callable[[], Sequence[object]] = tuple,
    repeats: int = 3,
) -> float:
    """Return the minimum CPU seconds of `function(*setup())`. `setup` is not timed."""
    times = []
    for _ in range(repeats):
        arguments = setup()
        start = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - start)
        del result  # deallocation is not timed
        if min(times) >= MAX_REPEATED_SECONDS:
            break
    return min(times)


def measure_process(
    command: Sequence[str], repeats: int = 2, extra_env: Mapping[str, str] | None = None
) -> ProcessUsage:
    """Return the resource usage of the fastest run of `command`. Exit if the command fails."""
    env = {**os.environ, **(extra_env or {})}
    usages = []
    for _ in range(repeats):
        wrapper = [sys.executable, "-c", _MEASURE_SCRIPT, *command]
        process = subprocess.run(wrapper, capture_output=True, text=True, env=env)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{process.stderr}")
        cpu_seconds, kibibytes = map(float, process.stdout.split())
        usages.append(ProcessUsage(cpu_seconds, kibibytes * 1.024 / 1000))
        if min(usages).cpu_seconds >= MAX_REPEATED_SECONDS:
            break
    return min(usages)


def format_duration(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:.0f} s"
    if seconds >= 0.0995:
        return f"{seconds:.2g} s"
    return f"{seconds * 1e3:.2g} ms"
