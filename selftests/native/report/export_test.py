#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What markrec exports, as the Firefox Profiler's own reader sees it."""

import json
import os
import pathlib
import struct
import sys
import time

import waits
from trace_builder import MS, PID, SAMPLING_EVENT, START, TraceBuilder, address_of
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


def read_back(form, *options, states=False):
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
            markers = [m for m in markers if states or m["name"] != "thread state"]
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


def test_firefox_has_the_states_and_a_flow_for_a_wakeup():
    waits.save_handover()
    threads, _ = read_back("firefox", "--span=db", states=True)
    server, holder = threads[PID][0], threads[PID + 1][0]
    same(
        [
            (data["state"], length, data.get("where"))
            for _, length, data in server
            if "state" in data
        ],
        [("running", 1, None), ("blocked", 3, "lock <- serve"), ("runnable", 0.5, None)],
    )
    flow = "0000000000000001"
    same(holder, [("wakes", 0, {"thread": f"built ({PID})", "flow": flow})])
    contains(server, ("woken", 0, {"thread": f"holder ({PID + 1})", "flow": flow}))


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


def test_folded_names_are_not_taken_for_syntax():
    escaped = {
        "shard 12": "shard\\x2012",
        "v\u00a01.5": "v\\xc2\\xa01.5",
        " both ": "\\x20both\\x20",
        "#1": "\\x231",
        "-": "\\x2d",
        "--": "\\x2d-",
        "row_[k]": "row_\\x5bk]",
        "": "(no text)",
        **{name: name for name in ("GET /a 2 b", "a#-", "row_[key]", "12", "---")},
    }
    trace = TraceBuilder()
    for name in escaped:
        with trace.main.span(name):
            trace.main.work(MS, "step 2")
    trace.save()
    lines = markrec("export", "--format=folded").out.splitlines()
    same(sorted(lines), sorted(f"{name};step\\x202 1" for name in escaped.values()))


def save_faults():
    """Three samples of one fault each, and one that stands for 97."""
    trace = TraceBuilder()
    for function, period in (("few", 1), ("few", 1), ("many", 97), ("few", 1)):
        trace.main.now += MS
        body = (SAMPLING_EVENT, address_of(function), PID, PID, trace.main.now, 0, period)
        trace.add(trace.main.now, 9, 2, struct.pack("<QQIIQI4xQ", *body))
    trace.events = lambda: [("page-faults", trace.attr(1, 2, 1000, 1 << 8), SAMPLING_EVENT)]
    trace.save()


def test_samples_are_weighted_by_their_periods():
    save_faults()
    same(markrec("export", "--format=folded").out, "[no span];few 3\n[no span];many 97\n")
    contains(markrec("export", "--format=chrome").err, "cannot weigh")
    functions = read_back("firefox")[0][PID][1]
    same({name: round(own, 2) for name, (own, _) in functions.items()}, {"few": 0.12, "many": 3.88})


def tracks():
    profile = json.loads(markrec("export", "--format=firefox").out)
    strings = profile["shared"]["stringArray"]
    return {
        (t["pid"], str(t["tid"])): (
            t["name"],
            t["samples"]["length"],
            *(strings[n] for n in t["markers"]["name"] if strings[n] != "thread state"),
        )
        for t in profile["threads"]
    }


def test_processes_with_one_pid_have_tracks_of_their_own():
    trace, pid = TraceBuilder(), PID + 5
    for name in ("first", "second"):
        child = trace.main.fork(pid).name(name)
        with child.span(f"{name} span"):
            child.work(2 * MS)
        child.exit()
        trace.main.now = child.now + MS
    trace.save()

    same(
        tracks(),
        {
            (f"{pid}",) * 2: ("first", 2, "first span"),
            (f"{pid}.1",) * 2: ("second", 2, "second span"),
        },
    )
    events = json.loads(markrec("export", "--format=chrome").out)["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    same(
        {e["name"]: names[e["pid"]] for e in events if e.get("cat") == "span"},
        {"first span": "first", "second span": f"second ({pid})"},
    )


def test_an_async_span_stays_with_the_thread_that_began_it():
    trace, tid = TraceBuilder(), PID + 1
    for name in ("first", "second"):
        trace.main.add(7, struct.pack("<IIIIQ", PID, PID, tid, PID, trace.main.now))
        thread = trace.thread(1)
        thread.now = trace.main.now
        thread.name(name).emit("async_begin", len(name), f"{name} call").exit()
        trace.main.now += MS
    trace.main.emit("async_end", 5, "first call").emit("async_end", 6, "second call")
    trace.save()
    found = tracks()
    same(found[f"{PID}", f"{tid}"], ("first", 0, "first call"))
    same(found[f"{PID}", f"{tid}.1"], ("second", 0, "second call"))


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
