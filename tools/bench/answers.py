# SPDX-License-Identifier: GPL-2.0
"""How often the answers are right, on real runs of the examples."""

import os
import random
import subprocess

import culprits
from table import BUILD, HERE, MARKREC, row, run, verdict

SHOP = BUILD / "examples/shop"
RUNS = 20
RUNS_WITHOUT_CAUSE = 100
IDENTICAL_RUNS = 100
COMPARISONS = 400


def report_right(what: str, right: int) -> None:
    row(what, f"{right} of {RUNS}", target=verdict(what, ">= 95%", right >= 0.95 * RUNS))


def measure_causes() -> None:
    for case in culprits.WITHOUT_WAKEUPS:
        right = sum(culprits.is_answered(case, "none") for _ in range(RUNS))
        report_right(f"--slow is right about: {case}", right)


def measure_causes_in_guest() -> None:
    """Wake-ups take tracefs, and a quota takes a cgroup."""
    command = f"CMD=python3 -B tools/bench/culprits.py /run/perfmark {RUNS}"
    make = ["env", "ICOUNT=1", "CPUS=1", "TIMEOUT=7200", "make", "-sC", HERE / "../.."]
    for line in run(*make, "vm", f"O={BUILD}", command).splitlines():
        case, right = line.split(":")
        report_right(f"With wake-ups, right about: {case}", int(right))


def measure_no_cause() -> None:
    cpu = str(max(os.sched_getaffinity(0)))
    prefixes: dict[str, list[str]] = {"pinned": ["taskset", "-c", cpu], "free": []}
    for how, prefix in prefixes.items():
        claims = {"p90": 0, "p99": 0}
        for _ in range(RUNS_WITHOUT_CAUSE):
            run(*prefix, *MARKREC, "-g", "--", culprits.WAITS)
            for above in claims:
                claims[above] += any(map(culprits.is_claim, culprits.causes(above)))
        for above, count in claims.items():
            what = f"--slow claims a cause of none, {how}, {above}"
            target = verdict(what, "<= 1%", count <= RUNS_WITHOUT_CAUSE / 100)
            row(what, f"{count} of {RUNS_WITHOUT_CAUSE}", target=target)


def measure_false_alarms() -> None:
    files = [f"run{number}" for number in range(IDENTICAL_RUNS)]
    for file in files:
        run(*MARKREC, "-e", "none", "-o", file, "--", SHOP, 500, "none")

    chance = random.Random(1)
    drawn = [chance.sample(files, 10) for _ in range(COMPARISONS)]
    # One side after the other, so that a drift in the machine affects only one side.
    in_a_row = [files[first : first + 10] for first in range(IDENTICAL_RUNS - 9)]
    for how, sets, most in (("shuffled", drawn, 0.025), ("in a row", in_a_row, None)):
        for limit in ("p50=0%", "p50=5%"):
            statuses = [
                subprocess.run(
                    [MARKREC[0], "diff", *each[:5], "--vs", *each[5:], "--fail-above", limit],
                    stdout=subprocess.DEVNULL,
                ).returncode
                for each in sets
            ]
            alarms, unsure = (statuses.count(status) / len(sets) for status in (3, 4))
            what = f"diff's false alarms, {limit}, {how}"
            target = verdict(what, f"<= {most:.1%}", alarms <= most) if most else ""
            row(what, f"{alarms:.1%}", f"{unsure:.0%} unsure", target=target)
