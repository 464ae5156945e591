# SPDX-License-Identifier: GPL-2.0
"""How the readers and the flight recorder grow with a program's mappings and forks."""

import os
import re

from reading import interleave
from table import BENCH, MARKREC, ratio, run


def record(count: int, forks: int) -> list[str]:
    """Returns the command that reads the recording."""
    file = f"mappings-{count}-{forks}"
    run(*MARKREC, "-m", "16M", "-o", file, "--", BENCH / "mappings", count, forks)
    return [MARKREC[0], "script", "-i", file]


def measure_mappings() -> None:
    commands = [record(50_000, 0), record(200_000, 0), record(50_000, 3000)]
    few, many, forked = interleave(*commands)
    ratio("script, 200,000 / 50,000 mappings", many[0] * 1e3, few[0] * 1e3, "ms", 8)
    ratio("  its memory", many[1], few[1], "MB", 4)
    ratio("script, with 3,000 forks / without", forked[0] * 1e3, few[0] * 1e3, "ms", 2)
    ratio("  its memory", forked[1], few[1], "MB", 1.5)
    for command in commands:
        os.unlink(command[-1])


def flight_memory(count: int) -> float:
    printed = run(*MARKREC, "--flight", "1M", "-o", "flight", "--", BENCH / "mappings", count, 0)
    return int(re.findall(r"RssAnon:\s+(\d+)", printed)[0]) * 1024 / 1e6


def measure_flight_under_jit() -> None:
    many, few = flight_memory(400_000), flight_memory(50_000)
    ratio("--flight's memory, 400,000 / 50,000 mappings", many, few, "MB", 1.2)
