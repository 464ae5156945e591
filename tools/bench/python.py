# SPDX-License-Identifier: GPL-2.0
"""What a span costs in Python."""

import os
import statistics

from recording import markers_in_file
from table import BUILD, HERE, MARKREC, ratio, require_all, run

ROUNDS, CALLS = 31, 20_000
PYTHON = os.getenv("PYTHON", "python3")


def measure(place: str, markers: int) -> list[float]:
    """The medians of our span and of the empty context manager. With no markers, nobody listens."""
    command = ["env", f"PYTHONPATH={BUILD}/python", PYTHON, HERE / "python-cost", place]
    output = run(*([*MARKREC, "-e", "none", "--"] if markers else []), *command, ROUNDS, CALLS)
    if markers:
        require_all("markrec", markers_in_file(), markers * ROUNDS * CALLS)
    rounds = [[float(word) for word in line.split()] for line in output.splitlines()]
    return [statistics.median(own) for own in zip(*rounds)]


def measure_python() -> None:
    for what, place, markers, most in (
        ("Python span, nobody listening / empty with", "thread", 0, 1),
        ("  recorded", "thread", 2, 2),
        ("  recorded, outermost in an asyncio task", "task", 4, None),
    ):
        ours, theirs = measure(place, markers)
        ratio(what, ours, theirs, "ns", most)
