# SPDX-License-Identifier: GPL-2.0
"""What markers and the recorder cost."""

import os
import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from table import BENCH, BUILD, HERE, MARKREC, PERF_RECORD
from table import bound, ratio, require_all, row, run, verdict

ROUNDS = 7  # as in cost.h
CALLS = 200_000
RUNS = 7


@dataclass
class Cost:
    """Nanoseconds per call. A round is as slow as its slowest thread."""

    best: float
    first: float
    best_of_all: float

    @staticmethod
    def parse(output: str) -> "Cost":
        lines = [[float(word) for word in line.split()] for line in output.splitlines()]
        rounds = [[line for line in lines if line[0] == number] for number in range(ROUNDS)]
        wall = [max(line[1] for line in threads) for threads in rounds]
        return Cost(min(wall), wall[0], min(wall))


def interleave(*contenders: Callable[[], Cost]) -> list[Cost]:
    """Each contender's median run. Runs are interleaved, so that drift affects all alike."""
    runs = [[contender() for contender in contenders] for _ in range(RUNS)]
    return [
        Cost(
            statistics.median(cost.best for cost in own),
            statistics.median(cost.first for cost in own),
            min(cost.best for cost in own),
        )
        for own in zip(*runs)
    ]


def markers_in_file() -> int:
    """The number of markers, as stock perf counts them."""
    found = re.search(
        r"perfmark:marker stats:\s+SAMPLE events:\s+(\d+)", run("perf", "report", "--stats")
    )
    os.unlink("perf.data")
    return int(found[1]) if found else 0


def record(emitted: int, *command: object) -> str:
    output = run(*MARKREC, "-e", "none", "--", *command)
    require_all("markrec", markers_in_file(), emitted)
    return output


def perfmark(call: str, threads: int = 1) -> Cost:
    return Cost.parse(
        record(ROUNDS * CALLS * threads, BENCH / "cost-perfmark", call, CALLS, threads)
    )


def lttng(call: str) -> Cost:
    output = run(HERE / "with-lttng", Path("trace").resolve(), BENCH / "cost-lttng", call, CALLS, 1)
    counts = run("babeltrace2", "trace", "-c", "sink.utils.counter", "-p", "step=+0")
    shutil.rmtree("trace")
    require_all("LTTng", int(re.findall(r"(\d+) Event messages", counts)[0]), ROUNDS * CALLS)
    return Cost.parse(output)


def alone(program: str, calls: int, threads: int = 1) -> Cost:
    """With no recorder, no network, and a /dev/shm of its own, where LTTng-UST leaves files."""
    sandbox = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c"]
    script = 'mount -t tmpfs none /dev/shm && TRACY_NO_SYS_TRACE=1 exec "$0" "$@"'
    return Cost.parse(run(*sandbox, script, BENCH / program, "marker", calls, threads))


def measure_silent() -> None:
    ours, theirs = (alone(f"cost-{who}", 20_000_000).best for who in ("perfmark", "lttng"))
    what = "Nobody listening / LTTng-UST"
    row(
        what,
        f"{ours:.2f} ns",
        f"{theirs:.2f} ns",
        f"{ours / theirs:.3f}x",
        verdict(what, "<= 1 ns", ours <= 1),
    )


def measure_marker() -> None:
    contenders = [lambda: perfmark("marker"), lambda: lttng("marker")]
    if (BENCH / "cost-tracy").exists():
        contenders.append(lambda: alone("cost-tracy", CALLS))
    ours, theirs, *tracy = interleave(*contenders)
    ratio("Ring marker / LTTng-UST tracepoint", ours.best, theirs.best, "ns", 0.2)
    ratio("  in the first round", ours.first, theirs.first, "ns")
    if not tracy:
        print("Tracy was not measured: give TRACY=PREFIX of conda-forge's tracy-profiler-client")
        return
    ratio("Ring marker / Tracy message", ours.best, tracy[0].best, "ns", 1)
    ratio("  in the first round", ours.first, tracy[0].first, "ns")


def measure_printf() -> None:
    ours, theirs = interleave(lambda: perfmark("printf"), lambda: lttng("printf"))
    ratio("Ring printf / lttng_ust_tracef", ours.best, theirs.best, "ns", 0.4)


def measure_scaling() -> None:
    cpus = len(os.sched_getaffinity(0))
    every, one, every_silent, one_silent = interleave(
        lambda: perfmark("marker", cpus),
        lambda: perfmark("marker"),
        lambda: alone("cost-perfmark", 40 * CALLS, cpus),
        lambda: alone("cost-perfmark", 40 * CALLS),
    )
    ratio(f"All {cpus} CPUs at once / one thread", every.best, one.best, "ns", 1.2)
    ratio("  in the best round of all the runs", every.best_of_all, one.best_of_all, "ns")
    # A loop that writes nothing shows how much of that slowdown the machine causes.
    ratio("  40 calls that nobody listens to", 40 * every_silent.best, 40 * one_silent.best, "ns")


def measure_first() -> None:
    times = sorted(int(line) / 1000 for line in record(500, BENCH / "first-marker", 500).split())
    bound("A thread's first marker, median", statistics.median(times), "us", 100)
    row("  99th percentile", f"{times[494]:.1f} us")


def memory(emitted: int, *command: object) -> tuple[float, float]:
    """The recorder's megabytes: resident at the peak, rings included, and its own at the end."""
    os.sync()
    status = record(emitted, "sh", "-c", '"$@"; cat /proc/$PPID/status', "sh", *command)
    peak, own = (int(re.findall(rf"{name}:\s*(\d+)", status)[0]) for name in ("VmHWM", "RssAnon"))
    return peak * 1024 / 1e6, own * 1024 / 1e6


def sustain(what: str, *options: str) -> float:
    """Returns the file's bytes for each marker."""
    rate, count = 5_000_000, 25_000_000
    os.sync()
    output = run(*MARKREC, *options, "-e", "none", "--", BENCH / "sustained", rate, count)
    seconds, size = int(output) / 1e9, os.path.getsize("perf.data")
    written = markers_in_file()
    what = f"Sustained for {seconds:.2f} s, {what}"
    row(
        what,
        f"{count / seconds / 1e6:.2f} M/s",
        result=f"{count - written} lost",
        target=verdict(what, "5 M/s, 0 lost", seconds < 5.01 and written == count),
    )
    return size / written


def measure_sustained() -> None:
    row("  a marker's size", f"{sustain('to a file'):.1f} B")
    bound("  a marker's size with -z", sustain("with -z", "-z"), "B", 12)


def measure_memory() -> None:
    def medians(count: int) -> list[float]:
        runs = [memory(count, BENCH / "sustained", 1_000_000, count) for _ in range(3)]
        return [statistics.median(values) for values in zip(*runs)]

    long, short = medians(10_000_000), medians(1_000_000)
    ratio("Recorder's memory, 10M / 1M markers", long[0], short[0], "MB", 1.25)
    ratio("  its own, without rings and libraries", long[1], short[1], "MB")

    # Enough markers for every ring to go round its chunks several times.
    size = memory(1000 * 50 * 30, BENCH / "idle-threads", 1000, 50, 30)[0]
    bound("Recorder's memory, 1,000 idle threads", size, "MB", 100)


def wall_ms(*command: object) -> float:
    start = time.perf_counter()
    run(*command)
    return (time.perf_counter() - start) * 1000


def measure_start() -> None:
    runs = [
        (wall_ms(*MARKREC, "--", "true"), wall_ms(*PERF_RECORD, "--", "true")) for _ in range(21)
    ]
    ours, theirs = (statistics.median(own) for own in zip(*runs))
    ratio("Start and finish / perf record", ours, theirs, "ms", 0.5)


def measure_slowdown() -> None:
    options = ["-e", "cpu-clock", "-F", "999", "-g", "--"]
    recorders: list[list[str]] = [[*MARKREC, *options], [*PERF_RECORD, *options], []]
    runs = [
        [int(run(*recorder, BENCH / "fixed-work")) / 1e6 for recorder in recorders]
        for _ in range(21)
    ]
    ours, theirs, plain = (statistics.median(own) for own in zip(*runs))
    pairs = [mine / perfs for mine, perfs, _ in runs]
    error = 2 * statistics.stdev(pairs) / len(pairs) ** 0.5
    what = "A sampled program / under perf record"
    row(
        what,
        f"{ours:.1f} ms",
        f"{theirs:.1f} ms",
        f"{ours / theirs:.3f}x",
        verdict(what, f"<= 1x +-{error:.3f}", ours / theirs <= 1 + error),
    )
    ratio("  / without a recorder", ours, plain, "ms")


def measure_gate() -> None:
    pairs, options = 2000, ["-e", "cpu-clock", "-F", "999"]
    program = [BENCH / "gate-cost", pairs]

    def gated() -> Cost:
        output = run(*MARKREC, *options, "--only-in", "gated", "--", *program)
        if " cpu-clock" not in run(MARKREC[0], "script"):
            sys.exit("the gate let no sample through, so its time does not count")
        require_all("markrec", markers_in_file(), 2 * ROUNDS * pairs)
        return Cost.parse(output)

    def controlled() -> Cost:
        control = ["-D", "-1", "--control", "fifo:ctl,ack"]
        return Cost.parse(run(*PERF_RECORD, *options, *control, "--", *program, "ctl", "ack"))

    os.mkfifo("ctl")
    os.mkfifo("ack")
    ours, theirs = interleave(gated, controlled)
    ratio("Gated begin and end / perf --control", ours.best / 1000, theirs.best / 1000, "us", 0.5)


def in_counting_guest(script: str, count: int) -> str:
    command = f"CMD=tools/bench/{script} /run/perfmark/bench {count}"
    return run(
        "env", "ICOUNT=1", "CPUS=1", "make", "-sC", HERE / "../..", "vm", f"O={BUILD}", command
    )


def measure_ioctl() -> None:
    count = 2000
    output = in_counting_guest("in-guest", count)
    costs = {}
    for way in ("ioctl", "usdt", "trace_marker"):
        *rounds, recorded = re.findall(rf"^{way} (.*)$", output, re.MULTILINE)
        require_all(way, int(recorded.split()[1]), ROUNDS * count)
        costs[way] = Cost.parse("\n".join(rounds)).best
    ratio("ioctl marker / USDT, guest instructions", costs["ioctl"], costs["usdt"], "", 0.65)
    ratio("  / trace_marker, which perf does not get", costs["ioctl"], costs["trace_marker"], "")


def measure_wakeups() -> None:
    trips = 20_000
    output = in_counting_guest("wakeups-in-guest", trips)
    lines = re.findall(r"^(\w+) ([\d.]+) (\d+)\s*$", output, re.MULTILINE)
    costs = {way: float(cost) for way, cost, _ in lines}
    for way, _, recorded in lines:
        if way in ("own", "all") and abs(int(recorded) - 2 * trips) > trips / 50:
            sys.exit(
                f"--wakeups={way} recorded {recorded} of {2 * trips}, so its time does not count"
            )
    ratio("A wake-up, own / none, guest instructions", costs["own"], costs["none"], "")
    ratio("  all / none", costs["all"], costs["none"], "")
    ratio("  a bystander's, under all / no recorder", costs["bystander"], costs["alone"], "")
