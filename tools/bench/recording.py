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
from functools import partial
from pathlib import Path

from table import BENCH, BUILD, HERE, MARKREC, PERF_RECORD
from table import bound, ratio, require_all, row, run, verdict

ROUNDS = 7  # as in cost.h
CALLS = int(os.environ.get("CALLS", 200_000))
RUNS = int(os.environ.get("RUNS", 7))


@dataclass
class Cost:
    """Nanoseconds per call. A round is as slow as its slowest thread."""

    median: float
    first: float
    best: float

    @staticmethod
    def parse(output: str) -> "Cost":
        lines = [[float(word) for word in line.split()] for line in output.splitlines()]
        rounds = [[line for line in lines if line[0] == number] for number in range(ROUNDS)]
        wall = [max(line[1] for line in threads) for threads in rounds]
        return Cost(statistics.median(wall), wall[0], min(wall))


def interleave(*contenders: Callable[[], Cost]) -> list[Cost]:
    """Each contender's median run. Runs are interleaved, so that drift affects all alike."""
    runs = [[contender() for contender in contenders] for _ in range(RUNS)]
    return [
        Cost(
            statistics.median(cost.median for cost in own),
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


def alone(program: str, calls: int, threads: int = 1, call: str = "marker") -> Cost:
    """With no recorder, no network, and a /dev/shm of its own, where LTTng-UST leaves files."""
    sandbox = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c"]
    script = 'mount -t tmpfs none /dev/shm && TRACY_NO_SYS_TRACE=1 exec "$0" "$@"'
    return Cost.parse(run(*sandbox, script, BENCH / program, call, calls, threads))


def quill(call: str) -> Cost:
    cost = alone("cost-quill", CALLS, call=call)
    require_all("Quill", int(run("wc", "-l", "quill.log").split()[0]), ROUNDS * CALLS)
    os.unlink("quill.log")
    return cost


def measure_silent() -> None:
    runs = interleave(*(partial(alone, f"cost-{who}", 20_000_000) for who in ("perfmark", "lttng")))
    ours, theirs = (cost.median for cost in runs)
    what = "Nobody listening / LTTng-UST"
    row(
        what,
        f"{ours:.2f} ns",
        f"{theirs:.2f} ns",
        f"{ours / theirs:.3f}x",
        verdict(what, "<= 1 ns", ours <= 1),
    )


def measure_marker() -> None:
    contenders = [
        lambda: perfmark("marker"),
        lambda: alone("cost-floor", CALLS),
        lambda: lttng("marker"),
    ]
    if (BENCH / "cost-tracy").exists():
        contenders.append(lambda: alone("cost-tracy", CALLS))
    ours, floor, theirs, *tracy = interleave(*contenders)
    ratio("Ring marker / the counter and a store", ours.median, floor.median, "ns", 1.3)
    ratio("Ring marker / LTTng-UST tracepoint", ours.median, theirs.median, "ns", 0.2)
    ratio("  in the first round", ours.first, theirs.first, "ns")
    if not tracy:
        print("Tracy was not measured: give TRACY=PREFIX of conda-forge's tracy-profiler-client")
        return
    ratio("Ring marker / Tracy message", ours.median, tracy[0].median, "ns", 1)
    ratio("  in the first round", ours.first, tracy[0].first, "ns", 0.7)


def measure_printf() -> None:
    ours, theirs = interleave(lambda: perfmark("printf"), lambda: lttng("printf"))
    ratio("Ring printf / lttng_ust_tracef", ours.median, theirs.median, "ns", 0.4)
    if not (BENCH / "cost-quill").exists():
        print("Quill was not measured: give QUILL=PREFIX of conda-forge's quill")
        return
    for call, text in (("printf", "request %d from %s"), ("took", "took %.2f ms, %5d rows")):
        ours, theirs = interleave(partial(perfmark, call), partial(quill, call))
        ratio(f'"{text}" / Quill', ours.median, theirs.median, "ns", 1.5)


def measure_scaling() -> None:
    cpus = len(os.sched_getaffinity(0))
    every, one, every_silent, one_silent = interleave(
        lambda: perfmark("marker", cpus),
        lambda: perfmark("marker"),
        lambda: alone("cost-perfmark", 40 * CALLS, cpus),
        lambda: alone("cost-perfmark", 40 * CALLS),
    )
    ratio(f"All {cpus} CPUs at once / one thread", every.median, one.median, "ns", 1.2)
    ratio("  in the best round of all the runs", every.best, one.best, "ns")
    # A loop that writes nothing shows how much of that slowdown the machine causes.
    ratio(
        "  40 calls that nobody listens to", 40 * every_silent.median, 40 * one_silent.median, "ns"
    )


def measure_first() -> None:
    times = sorted(int(line) / 1000 for line in record(500, BENCH / "first-marker", 500).split())
    bound("A thread's first marker, median", statistics.median(times), "us", 5)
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


def measure_sustained_printf() -> None:
    """The highest of a few rates that lasts for 2 s without a loss."""
    for millions in (12, 10, 8, 6, 5, 4, 3, 2, 1):
        rate = millions * 1_000_000
        os.sync()
        output = run(*MARKREC, "-e", "none", "--", BENCH / "sustained", rate, 2 * rate, "printf")
        if markers_in_file() == 2 * rate and int(output) < 2.02e9:
            row("Sustained printf for 2 s, to a file", f"{millions} M/s", result="0 lost")
            return
    row("Sustained printf for 2 s, to a file", "below 1 M/s")


def measure_preparing() -> None:
    """What an arena adds to a program's start, and the pages that the recorder makes for it."""
    lives = 200

    def recorder(*command: object) -> tuple[float, float]:
        script = '"$@" & sleep 0.5; cat /proc/$PPID/schedstat /proc/$PPID/status; kill $!'
        status = run(*MARKREC, "-e", "none", "--", "sh", "-c", script, "sh", *command)
        shared = int(re.findall(r"RssShmem:\s*(\d+)", status)[0])
        return int(status.split()[0]) / 1e6, shared * 1024 / 1e6

    runs = [
        (
            int(record(lives, BENCH / "lives", lives)) / 1000,
            int(run(BENCH / "lives", lives)) / 1000,
            *recorder(BENCH / "idle-threads", 1, 100, 0),
            recorder("sleep", 10)[0],
        )
        for _ in range(RUNS)
    ]
    recorded, plain, cpu, size, base_cpu = (statistics.median(own) for own in zip(*runs))
    ratio("A short process's life / without a recorder", recorded, plain, "us")
    ratio("Recorder's CPU, preparing an arena / none", cpu, base_cpu, "ms")
    row("  the prepared pages", f"{size:.1f} MB")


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
    ratio(
        "Gated begin and end / perf --control", ours.median / 1000, theirs.median / 1000, "us", 0.5
    )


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
        costs[way] = Cost.parse("\n".join(rounds)).median
    ratio("ioctl marker / USDT, guest instructions", costs["ioctl"], costs["usdt"], "", 0.85)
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
