# SPDX-License-Identifier: GPL-2.0
"""How often the answers are right, on real runs of the example server."""

import json
import random
import subprocess

from table import BUILD, MARKREC, row, run, verdict

SHOP = BUILD / "examples/shop"
CLAIMS = {"function", "kernel", "faults", "wait", "span", "label", "marker"}
KINDS = {"discounts": "function", "lock": "wait", "faults": "faults", "customer": "label"}
NAMES = {"discounts": "load_discounts", "customer": "customer=wholesale"}
RUNS = 10
IDENTICAL_RUNS = 100
COMPARISONS = 400


def is_answered(slowdowns: list[str]) -> bool:
    """Whether the report claims each injected cause, and no other."""
    run(*MARKREC, "-g", "--", SHOP, *(slowdowns or ["none"]))
    report = json.loads(run(MARKREC[0], "report", "--slow", "request", "--format", "json"))
    claims = {cause["kind"]: cause["name"] for cause in report["causes"] if cause["kind"] in CLAIMS}
    return set(claims) == {KINDS[trouble] for trouble in slowdowns} and all(
        claims[KINDS[trouble]] == NAMES[trouble] for trouble in slowdowns if trouble in NAMES
    )


def measure_causes() -> None:
    cases: list[list[str]] = [[trouble] for trouble in KINDS] + [["discounts", "lock"], []]
    for slowdowns in cases:
        right = sum(is_answered(slowdowns) for _ in range(RUNS))
        what = f"--slow is right about: {' and '.join(slowdowns) or 'none'}"
        row(what, f"{right} of {RUNS}", target=verdict(what, f">= {RUNS - 1}", right >= RUNS - 1))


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
