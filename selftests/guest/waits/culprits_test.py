#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--slow follows a real kernel's wake-ups. The guest's clock counts instructions, so load is no noise."""

import pathlib
import sys

from tap import BUILD, as_json, contains, markrec, run, run_tests, same

WAITS = f"{BUILD}/examples/waits"
CHAINS = ["mutex", "rwlock", "condvar", "pipe", "unix", "tcp"]

# PyDLL keeps the GIL during a marker, so that the request waits for it inside its span.
GIL = f"""
import ctypes, os, threading, time
library = ctypes.PyDLL("{BUILD}/lib/libperfmark.so")
wanted = threading.Semaphore(0)
def batch():
    ctypes.CDLL(None).prctl(15, b"batch", 0, 0, 0)
    while wanted.acquire():
        library.perf_marker_begin(b"power", 0)
        pow(3, 300000)
        library.perf_marker_end(b"power")
threading.Thread(target=batch, daemon=True).start()
for number in range(1, 201):
    library.perf_marker_begin(b"request", number)
    if number % 40 == 0:
        wanted.release()
    time.sleep(0.001)
    library.perf_marker_end(b"request")
"""


def culprits(*fields):
    report = as_json("report", "--slow", "request", "--above", "10ms")
    return {tuple(cause[f"culprit_{field}"] for field in fields) for cause in report["causes"]}


def check(kinds):
    wanted = {(kind, name, f"slow_{name}", "chore") for name, kind in kinds.items()}
    same(culprits("kind", "thread", "function", "span"), wanted)


def test_the_default_follows_locks_pipes_and_sockets():
    markrec("-g", "--", WAITS, *CHAINS, "queue")
    check(dict.fromkeys(CHAINS, "thread") | {"queue": "queue"})


def test_all_wake_ups_show_a_timer_and_who_had_the_cpu():
    markrec("-g", "--wakeups=all", "--", WAITS, "preempt", "runqueue", "sleep")
    wanted = {("cpu", "preempt"), ("cpu", "runqueue"), ("timer", None)}
    same(culprits("kind", "thread"), wanted)


def test_keep_slow_and_the_flight_recorder_keep_the_holder():
    markrec("-g", "--keep-slow=request=10ms", "--", WAITS, "mutex", "pipe", "queue")
    check({"mutex": "thread", "pipe": "thread", "queue": "queue"})
    markrec("-g", "--flight=16M", "--", "sh", "-c", f"{WAITS} mutex; exit 137", status=137)
    check({"mutex": "thread"})


def test_a_file_from_stock_perf():
    events = ["cpu-clock/freq=999/", "sched:sched_waking", "perfmark:marker"]
    options = ["--no-bpf-event", "-N", "-g", "-c1", "--switch-events", "-e", ",".join(events)]
    run("perf", "record", "-o", "perf.data", *options, "--", WAITS, "mutex", "tcp")
    check({"mutex": "thread", "tcp": "thread"})


def test_pythons_gil():
    markrec("-g", "--", sys.executable, "-c", GIL)
    same(culprits("kind", "thread", "span"), {("thread", "batch", "power")})


def test_a_cgroups_quota():
    cgroups = pathlib.Path("/sys/fs/cgroup")
    (cgroups / "cgroup.subtree_control").write_text("+cpu")
    (cgroups / "quota").mkdir()
    (cgroups / "quota/cpu.max").write_text("30000 60000")
    markrec("--", "sh", "-c", f"echo $$ >{cgroups}/quota/cgroup.procs && exec {WAITS}")
    (cgroups / "quota").rmdir()
    # The recorder, or a kernel thread, may really take the one CPU from a request.
    report = as_json("report", "--slow", "request", "--above", "10ms")
    same(report["causes"][0]["culprit_kind"], "quota")
    assert report["causes"][0]["count"] >= 0.8 * report["spans"][0]["slow"] > 0, report
    contains(markrec("report", "--slow", "request").out, "CPU quota")


run_tests()
