# SPDX-License-Identifier: GPL-2.0
"""
Judges the answers of --slow on the example "waits". A case is its causes, with spaces between.
Usage, in a guest: culprits.py BUILD RUNS. It prints "CASE:RIGHT" for the cases with wake-ups.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from table import BUILD, MARKREC, run

Cause = dict[str, Any]

WAITS = BUILD / "examples/waits"
OWN = {
    "compute": {"kind": "function", "name": "slow_compute"},
    "faults": {"kind": "faults"},
    "label": {"kind": "label", "name": "customer=wholesale"},
}
CHAINS = ["mutex", "rwlock", "condvar", "pipe", "unix", "tcp"]
PAIRS = [
    "mutex compute",
    "pipe faults",
    "queue label",
    "preempt condvar",
    "tcp rwlock",
    "unix queue",
]
WITHOUT_WAKEUPS = [*OWN, *CHAINS, "queue", "preempt", *PAIRS]
WITH_WAKEUPS = [*CHAINS, "runqueue", "sleep", "quota"]


def wanted(cause: str, wakeups: str) -> Cause:
    if cause in OWN:
        return OWN[cause]
    if cause in ("sleep", "quota"):
        return {"culprit_kind": "timer" if cause == "sleep" else cause}
    kinds = {"queue": "queue", "preempt": "cpu", "runqueue": "cpu"}
    return {
        "culprit_kind": kinds.get(cause, "coincidence" if wakeups == "none" else "thread"),
        "culprit_thread": cause,
        "culprit_function": f"slow_{cause}",
        "culprit_span": "chore",
    }


def causes(above: str) -> list[Cause]:
    text = run(MARKREC[0], "report", "--slow", "request", "--above", above, "--format", "json")
    found: list[Cause] = json.loads(text)["causes"]
    return found


def is_claim(cause: Cause) -> bool:
    """Who took the CPU is measured, and happens on any machine. The rest would be a finding."""
    is_found = cause["kind"] in ("function", "kernel", "faults", "wait", "span", "label", "marker")
    return is_found or cause["culprit_kind"] not in (None, "cpu", "steal")


def is_answered(case: str, wakeups: str) -> bool:
    """Whether the report has each injected cause, and claims no other."""
    command: list[object] = [WAITS, *case.split()]
    if case == "quota":
        command = ["sh", "-c", f"echo $$ >/sys/fs/cgroup/quota/cgroup.procs && exec {WAITS}"]
    run(*MARKREC, "-g", f"--wakeups={wakeups}", "--", *command)
    rights = [wanted(cause, wakeups).items() for cause in case.split()]
    found = causes("10ms")
    return all(any(right <= cause.items() for cause in found) for right in rights) and all(
        any(right <= cause.items() for right in rights) for cause in filter(is_claim, found)
    )


def judge_in_guest(runs: int) -> None:
    cgroups = Path("/sys/fs/cgroup")
    (cgroups / "cgroup.subtree_control").write_text("+cpu")
    (cgroups / "quota").mkdir()
    (cgroups / "quota/cpu.max").write_text("30000 60000")
    os.chdir(os.environ["TMPDIR"])
    for case in WITH_WAKEUPS:
        wakeups = "all" if case == "sleep" else "own"
        print(f"{case}:{sum(is_answered(case, wakeups) for _ in range(runs))}", flush=True)


if __name__ == "__main__":
    judge_in_guest(int(sys.argv[2]))
