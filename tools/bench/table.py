# SPDX-License-Identifier: GPL-2.0
"""What the measurements share: where things are, running them, and the table of results."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv[1])
BENCH = BUILD / "bench"
MARKREC = [str(BUILD / "bin/markrec"), "--transport=ring"]
PERF_RECORD = ["perf", "record", "--no-bpf-event", "-o", "perf.data"]

missed: list[str] = []


def run(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def require_all(who: str, found: int, emitted: int) -> None:
    if found != emitted:
        sys.exit(f"{who} kept {found} of {emitted} markers, so its time does not count")


def row(what: str, ours: str, theirs: str = "", result: str = "", target: str = "") -> None:
    print(f"{what:<44} {ours:>12} {theirs:>12} {result:>7}  {target}", flush=True)


def verdict(what: str, target: str, met: bool) -> str:
    if not met:
        missed.append(what)
    return f"{target:<12} {'met' if met else 'MISSED'}"


def ratio(what: str, ours: float, theirs: float, unit: str, most: float | None = None) -> None:
    target = "" if most is None else verdict(what, f"<= {most}x", ours / theirs <= most)
    row(what, f"{ours:.1f} {unit}", f"{theirs:.1f} {unit}", f"{ours / theirs:.3f}x", target)


def bound(what: str, ours: float, unit: str, most: float) -> None:
    row(what, f"{ours:.1f} {unit}", target=verdict(what, f"<= {most} {unit}", ours <= most))
