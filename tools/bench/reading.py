# SPDX-License-Identifier: GPL-2.0
"""How fast the readers are, and in how much memory."""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from table import BENCH, MARKREC, bound, ratio, require_all, run

MARKERS_PER_REQUEST = 5  # as in requests.c
RECORDS = 5_000_000
RUNS = 3


def record_requests(records: int, file: str) -> None:
    requests = records // MARKERS_PER_REQUEST
    options = ["-e", "cpu-clock", "-F", "20000", "--ring-size", "256M", "-m", "64M", "-o", file]
    run(*MARKREC, *options, "--", BENCH / "requests", requests)
    stats = run("perf", "report", "--stats", "-i", file)
    found = re.findall(r"perfmark:marker stats:\s+SAMPLE events:\s+(\d+)", stats)
    require_all("markrec", int(found[0]), records)
    if " LOST events" in stats:
        sys.exit("a ring overflowed, which makes report read the file twice")


def record_samples(file: str) -> None:
    """Records plain samples with stock perf. Each page fault is a sample."""
    record = ["perf", "record", "--no-bpf-event", "-N", "-m", "64M", "-o", file]
    run(*record, "-e", "page-faults:u", "-c", "1", "--", BENCH / "faults", RECORDS)
    stats = run("perf", "report", "--stats", "-i", file)
    require_all("perf", min(int(re.findall(r"SAMPLE events:\s+(\d+)", stats)[0]), RECORDS), RECORDS)


def once(command: list[str]) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def interleave(*commands: list[str]) -> list[list[float]]:
    runs = [[once(command) for command in commands] for _ in range(RUNS)]
    return [
        [statistics.median(turn[index][figure] for turn in runs) for figure in range(2)]
        for index in range(len(commands))
    ]


def compare(file: str) -> None:
    targets: list[tuple[str, list[str], float]] = [
        ("script", [], 1 / 3),
        ("report", ["--stdio"], 1 / 2),
    ]
    for verb, theirs, most in targets:
        ours, perfs = interleave(
            [MARKREC[0], verb, "-i", file], ["perf", verb, *theirs, "-i", file]
        )
        ratio(f"{verb} of 5M {file} / perf {verb}", ours[0], perfs[0], "s", round(most, 3))
        ratio("  its memory", ours[1], perfs[1], "MB", 1)
    os.unlink(file)


def measure_readers() -> None:
    record_requests(RECORDS, "markers")
    compare("markers")
    record_samples("samples")
    compare("samples")


def measure_growth() -> None:
    record_requests(2 * RECORDS, "long")
    record_requests(RECORDS // 5, "short")
    for words in (["script"], ["report"], ["report", "--slow", "request"]):
        long, short = interleave(*([MARKREC[0], *words, "-i", file] for file in ("long", "short")))
        ratio(f"{' '.join(words[:2])}, 10M / 1M markers", long[0], short[0], "s", 12)
        ratio("  its memory", long[1], short[1], "MB")
    os.unlink("long")


def open_in_chromium(file: str) -> list[str]:
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--window-size=1200,2000", "--screenshot=shot.png"]
    # Chromium has no sandbox for root, and refuses to start without this flag.
    return ["chromium", *flags, *["--no-sandbox"] * (os.geteuid() == 0), file]


def measure_page() -> None:
    record_requests(2 * RECORDS, "long")
    Path("empty.html").touch()
    report = [MARKREC[0], "report", "-i", "long"]
    slow = [*report, "--slow", "request"]
    pages = {"--slow": [*slow, "--format=html"], "every span": [*report, "--format=html"]}
    table, *timed = interleave(
        slow, *([*words, "-o", f"{n}.html"] for n, words in enumerate(pages.values()))
    )
    for number, (what, (seconds, _)) in enumerate(zip(pages, timed)):
        ratio(f"Page of {what}, 10M markers / --slow", seconds, table[0], "s", 2)
        bound("  its size", os.path.getsize(f"{number}.html") / 1e3, "kB", 3000)
        drawn, empty = interleave(
            open_in_chromium(f"{number}.html"), open_in_chromium("empty.html")
        )
        bound("  Chromium draws it, beyond an empty page", (drawn[0] - empty[0]) * 1e3, "ms", 1000)
    os.unlink("long")
