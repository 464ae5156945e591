# SPDX-License-Identifier: GPL-2.0
"""What the recorder costs under --keep-slow."""

import os
import re
import statistics
import subprocess
from dataclasses import dataclass

from table import BENCH, MARKREC, ratio, require_all, row, verdict

KEEP = ["--keep-slow", "request=50ms"]
RUNS = 5


@dataclass
class Run:
    seconds: float
    recorder_ns: float  # user and system, of all its threads, up to the program's end
    received: int


def record(options: list[str], rate: int, count: int, markers: int) -> Run:
    script = '"$@"; cat /proc/$PPID/task/*/schedstat'
    program = [str(word) for word in (BENCH / "normal-requests", rate, count, markers)]
    command = [*MARKREC, "-e", "none", *options, "--", "sh", "-c", script, "sh", *program]
    os.sync()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    os.unlink("perf.data")
    elapsed, *threads = (int(line.split()[0]) for line in done.stdout.splitlines())
    return Run(elapsed / 1e9, sum(threads), int(re.findall(r"markers: (\d+)", done.stderr)[0]))


def cost(options: list[str], markers: int) -> float:
    count = 10_000_000
    run = record(options, 5_000_000, count, markers)
    require_all("markrec", run.received, count)
    return run.recorder_ns / count


def measure_keep_slow() -> None:
    for what, markers in ("Recorder's CPU, --keep-slow / writing all", 2), ("  with 5 markers", 5):
        runs = [(cost(KEEP, markers), cost([], markers)) for _ in range(RUNS)]
        ours, theirs = (statistics.median(own) for own in zip(*runs))
        ratio(what, ours, theirs, "ns", 0.5)

    count = 75_000_000
    run = record(KEEP, 15_000_000, count, 2)
    what, lost = f"Sustained for {run.seconds:.2f} s, --keep-slow", count - run.received
    target = verdict(what, "15 M/s, 0 lost", run.seconds < 5.01 and not lost)
    row(what, f"{count / run.seconds / 1e6:.2f} M/s", result=f"{lost} lost", target=target)
