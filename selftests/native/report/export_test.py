#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What markrec exports, as the Firefox Profiler's own reader sees it."""

import json
import os
import pathlib
import sys
import time

from trace_builder import MS, PID, START, TraceBuilder
from tap import contains, expect, markrec, run, run_tests, same

# The reader starts a server, and must have no network to reach.
if "OFFLINE" not in os.environ:
    os.environ["OFFLINE"] = "1"
    as_root = ["--map-root-user"] if os.geteuid() else []
    os.execvp("unshare", ["unshare", "-n", *as_root, sys.executable, *sys.argv])

READER = f"{os.environ['CACHE']}/profiler-cli/node_modules/.bin/profiler-cli"
ODD = 'say "hi";\nthen \\ é=1'


def save_trace():
    trace = TraceBuilder(stacks=True)
    main, other = trace.main, trace.thread(1)
    main.work(2 * MS, "start", "main")
    for n in (1, 2**64 - 1):
        with main.span("request", n):
            main.label("customer", ODD).emit("gauge", -5 if n == 1 else 7, "depth")
            main.begin("db").work(3 * MS, "query", "serve", "main").end("db")
            main.mark(ODD, 9).mark(b"bad \xff").work(4 * MS, "re;ply", "serve", "main")
    other.emit("async_begin", 5, "call").context(5).work(6 * MS, "send", "loop")
    other.emit("async_end", 5, "call").begin("Profile").work(MS, "send", "loop").exit()
    trace.save()


def read_back(form, *options):
    """Each thread's markers and functions, by tid; and the counters."""
    markrec("export", "--format", form, "-o", "out.json", *options)
    os.environ["PROFILER_CLI_SESSION_DIR"] = os.getcwd()

    def ask(*words):
        return json.loads(run(READER, *words, "--json", "--session", "s").out)

    # The reader gives its server only half a second to start, which a busy machine exceeds.
    run(READER, "load", "out.json", "--session", "s", status=None)
    try:
        for _ in range(100):
            if not run(READER, "thread", "list", "--session", "s", status=None).returncode:
                break
            time.sleep(0.5)
        threads = {}
        for thread in ask("thread", "list")["threads"]:
            which = ["--thread", thread["threadHandle"]]
            markers = ask("thread", "markers", "--list", "--limit", "0", *which)["flatMarkers"]
            functions = ask("thread", "functions", *which)["functions"]
            threads[int(str(thread["tid"]).split(":")[-1])] = (
                [(m["name"], round(m.get("duration") or 0, 3), m.get("data")) for m in markers],
                {f["name"]: (f["selfSamples"], f["totalSamples"]) for f in functions},
            )
        return threads, ask("counter", "list")["counters"]
    finally:
        run(READER, "stop", "s", status=None)


def check_timeline(threads, payload):
    markers, functions = threads[PID]
    same([length for name, length, _ in markers if name == "request"], [7, 7])
    contains(markers, ("request", 7, payload(2**64 - 1, f"customer={ODD}")))
    contains(markers, (ODD, 0, payload(9)))
    contains(markers, ("bad \\xff", 0, payload(0)))
    expect(functions, query=(6, 6), serve=(0, 14), main=(0, 16), **{"re;ply": (8, 8)})
    markers, functions = threads[PID + 1]
    contains(markers, ("call", 6, payload(5)))
    expect(functions, send=(7, 7))


def test_firefox():
    def payload(value, labels=None):
        return {"value": str(value)} | ({"labels": labels} if labels else {})

    save_trace()
    threads, counters = read_back("firefox")
    check_timeline(threads, payload)
    contains(threads[PID + 1][0], ("Profile", 1, {"value": "0", "status": "open"}))
    expect(counters[0], name="depth", rangeSampleCount=2)
    profile = json.loads(pathlib.Path("out.json").read_text())
    same(profile["meta"]["symbolicated"], True)
    same(profile["counters"][0]["samples"]["count"], [-5, 12])


def test_chrome():
    save_trace()
    threads, _ = read_back("chrome")
    check_timeline(threads, lambda *parts: {"detail": " ".join(map(str, parts))})
    # The Firefox Profiler ignores the counters in a Chrome trace.
    events = json.loads(pathlib.Path("out.json").read_text())["traceEvents"]
    gauges = [(e["name"], e["ts"], e["args"]["value"]) for e in events if e["ph"] == "C"]
    same(gauges, [("depth", (START + 2 * MS) / 1000, -5), ("depth", (START + 9 * MS) / 1000, 7)])


def test_one_span_alone():
    save_trace()
    threads, counters = read_back("firefox", "--span", "db")
    same(
        threads,
        {
            PID: (
                [("db", 3, {"value": "0"})] * 2,
                {"query": (6, 6), "serve": (0, 6), "main": (0, 6)},
            )
        },
    )
    same(counters, [])


def test_folded_stacks_are_rooted_at_their_spans():
    save_trace()
    wanted = [
        "Profile;loop;send 1",
        "[no span];main;start 2",
        "call;loop;send 6",
        "request;db;main;serve;query 6",
        "request;main;serve;re\\x3bply 8",
    ]
    same(markrec("export", "--format=folded").out.splitlines(), wanted)
    same(markrec("export", "--format=folded", "--span=db").out, "db;main;serve;query 6\n")


def test_a_mistake_costs_no_file():
    save_trace()
    pathlib.Path("kept").write_text("earlier")
    before = pathlib.Path("perf.data").read_bytes()
    contains(markrec("export", "--format=chrome", "-o", "perf.data", status=1).err, "a recording")
    contains(
        markrec("export", "--format=chrome", "--span=x", "-o", "kept", status=1).err, "no span"
    )
    contains(markrec("export", "-o", "kept", status=2).err, "needs --format")
    contains(markrec("export", "--format=chrome", "-o", "/dev/full", status=1).err, "No space")
    same(pathlib.Path("perf.data").read_bytes(), before)
    same(pathlib.Path("kept").read_text(), "earlier")


run_tests()
