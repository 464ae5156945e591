#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The threads' states and wake-ups in the timelines, and the part that export --above picks."""

import gzip
import json
import os
import pathlib
import pty
import subprocess

import waits
from trace_builder import MS, PID, START, US, TraceBuilder
from tap import BUILD, as_json, contains, markrec, run, run_tests, same


def chrome(*options):
    """Each event as (thread, category, name, start, length, arguments), in microseconds."""
    events = json.loads(markrec("export", "--format=chrome", *options).out)["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    return [
        (
            names[e["tid"]].split(" (")[0],
            e["cat"],
            e["name"],
            round(e["ts"] - START / US, 3),
            e.get("dur"),
            e.get("args"),
        )
        for e in events
        if e["ph"] in "Xib"
    ]


def states(events, thread="built"):
    return [event[2:5] for event in events if event[:2] == (thread, "state")]


def values(events, name):
    return sorted(int(event[5]["value"]) for event in events if event[2] == name)


def threads(events):
    return {event[0] for event in events}


def test_each_state_of_a_thread():
    waits.save_handover()
    events = chrome()
    same(
        states(events),
        [
            ("running", 0, 2000),
            ("blocked in lock <- serve", 2000, 3000),
            ("runnable", 5000, 500),
            ("running", 5500, 1000),
            ("preempted", 6500, 2000),
            ("running", 8500, 1000),
            ("blocked in sleep", 9500, 1000),
            ("runnable", 10500, 100),
            ("running", 10600, 1000),
        ],
    )
    blocked = [e[5] for e in events if e[1] == "state" and e[2].startswith("blocked")]
    same([each["woken_by"] for each in blocked], ["thread", "timer"])
    same([e[5] for e in events if e[:2] == ("holder", "state")], [{"state": "running", "cpu": 1}])
    # The thread that a timer interrupted woke nobody.
    same(
        [event[:4] for event in events if event[1] == "wakeup"],
        [("holder", "wakeup", "wakes", 5000), ("built", "wakeup", "woken", 5500)],
    )


def test_a_span_or_a_time_cuts_the_states():
    waits.save_handover()
    same(
        states(chrome("--span=db")),
        [
            ("running", 1000, 1000),
            ("blocked in lock <- serve", 2000, 3000),
            ("runnable", 5000, 500),
        ],
    )
    same(states(chrome("--span=db"), "holder"), [])
    events = chrome("--time=1.0052,1.006")
    same(states(events), [("runnable", 5200, 300), ("running", 5500, 500)])
    same([event for event in events if event[1] == "wakeup"], [])
    same(threads(chrome("--tid", PID)), {"built"})


def test_no_state_is_drawn_where_records_were_lost_or_never_made():
    trace = TraceBuilder()
    trace.main.mark("start").work(MS).wait(MS).work(MS // 2).lose_records(2)
    trace.main.work(MS // 2).wait(MS).work(MS)
    trace.save()
    drawn = states(chrome())
    assert not any(start < 2400 < start + length for _, start, length in drawn), drawn
    same(drawn[-2:], [("blocked", 3000, 1000), ("running", 4000, 1000)])

    trace = TraceBuilder(switches=False)
    trace.main.begin("a").work(MS).wait(MS).end("a")
    trace.save()
    same(states(chrome()), [])


def test_a_span_that_another_thread_ends_takes_only_its_part_of_a_wait():
    trace = TraceBuilder()
    trace.main.emit("async_begin", 1, "job").context(1).work(MS).wait(9 * MS).work(MS)
    trace.thread(1).name("other").work(4 * MS).emit("async_end", 1, "job")
    trace.save()
    same(states(chrome("--span=job")), [("running", 0, 1000), ("blocked", 1000, 3000)])


def test_above_picks_the_instances_that_the_report_calls_slow():
    trace = TraceBuilder()
    for number in range(1, 201):
        with trace.main.span("request", number) as thread:
            thread.begin("db", number).work((number * 37 % 200 + 1) * 10 * US).end("db")
        trace.main.begin("poll", number).work(US * (1 + (number == 7))).end("poll")
    trace.main.begin("request", 201).work(50 * MS).exit()
    trace.save()
    rows = as_json("report", "--instances", "--span=request")["instances"]
    for above in ("p99", "p90", "1.5ms"):
        (report,) = as_json("report", "--slow=request", "--above", above)["spans"]
        whole = [row for row in rows if row["status"] == "ok"]
        slow = [int(row["value"]) for row in whole if row["duration_ns"] > report["threshold_ns"]]
        same(len(slow), report["slow"])
        events = chrome("--span=request", "--above", above)
        same((values(events, "request"), values(events, "db")), (slow, slow))
        same(values(chrome("--above", above), "request"), slow)
    same(values(chrome("--above=p99"), "poll"), [7])
    same(values(chrome("--above=p99", "--span=db"), "request"), [])

    done = markrec("export", "--format=folded", "--span=request", "--above=p99")
    same(done.out, "request;db;work 4\n")
    contains(done.err, "'request' above 1.98 ms: 2 of 200")
    contains(done.err, "incomplete or lost records: 1")
    contains(markrec("export", "--format=firefox", "--above=1s").err, "try: a lower --above")
    contains(markrec("export", "--format=chrome", "--above=p100", status=2).err, "percentile")


def test_above_says_what_a_recording_lacks():
    trace = TraceBuilder(switches=False)
    trace.main.work(9 * MS)
    trace.save()
    contains(markrec("export", "--format=chrome", "--above=5ms").err, "and there are none")
    trace.main.begin("request").work(9 * MS).end("request")
    trace.save()
    contains(markrec("export", "--format=chrome", "--above=5ms").err, "no context switches")


def slow_part(cause, **options):
    waits.Scene(**options).play(cause, requests=60)
    events = chrome("--span=request", "--above=5ms")
    same(values(events, "request"), [41])
    return events


def test_above_has_the_threads_that_were_waited_for_and_no_others():
    for cause, others in (
        (waits.lock_holder, {"compactor"}),
        (waits.convoy, {"flusher", "reader", "writer"}),
        (waits.back_end, {"db"}),
        (waits.preemption, {"hog"}),
        (waits.timer, set()),
        (waits.own_work, set()),
    ):
        same((cause, threads(slow_part(cause))), (cause, {"built"} | others))
    same(threads(slow_part(waits.lock_holder, wakeups=False)), {"built", "compactor"})


def test_a_thread_that_was_waited_for_shows_only_that_time():
    events = slow_part(waits.lock_holder)
    (wait,) = [state[1:] for state in states(events) if state[0].startswith("blocked")]
    same(states(events, "compactor"), [("running", *wait)])
    holder = [event[1:3] for event in events if event[0] == "compactor"]
    same(holder.count(("sample", "merge_tables")), 20)
    contains(holder, ("span", "compaction"))
    contains(holder, ("wakeup", "wakes"))


def test_above_has_the_job_that_was_ahead_in_a_queue():
    trace = TraceBuilder()
    pool = trace.thread(1).name("pool")
    for number, (name, ns) in enumerate((("early", MS), ("ahead", 9 * MS), ("job", MS)), 1):
        trace.main.now = START + 2 * MS * (name == "job")
        trace.main.emit("async_begin", number, name)
        pool.context(number).work(ns).emit("async_end", number, name)
    trace.save()
    events = chrome("--span=job", "--above=5ms")
    same({event[2] for event in events if event[1] == "async"}, {"ahead", "job"})


def test_a_tail_sampled_recording_has_states_only_where_it_has_switches():
    waits.Scene().play(waits.lock_holder, requests=60)
    wanted = states(chrome("--span=request", "--above=5ms"))
    run(f"{BUILD}/tests/apps/keep_slow", "perf.data", "kept.data", "request", 5 * MS)
    events = chrome("-i", "kept.data")
    kept = sum(event[4] for event in events if event[2] == "request")
    same(round(sum(length for _, _, length in states(events))), round(kept))
    events = chrome("-i", "kept.data", "--above=5ms")
    same((states(events), threads(events)), (wanted, {"built", "compactor"}))

    pathlib.Path("out").write_text("earlier")
    done = markrec("export", "--format=chrome", "-ikept.data", "--above=p90", "-oout", status=1)
    contains(done.err, "its percentiles are not the run's")
    same(pathlib.Path("out").read_text(), "earlier")


def test_pprof_is_not_written_to_a_terminal():
    waits.save_handover()
    command = [f"{BUILD}/bin/markrec", "export", "--format=pprof"]
    _, terminal = pty.openpty()
    done = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True)
    same(done.returncode, 2)
    contains(done.stderr, "to a terminal")
    contains(run(*command, "-o", os.ttyname(terminal), status=1).err, "to a terminal")
    contains(gzip.decompress(run(*command, errors="replace").stdout), b"request/db")
    contains(run(*command, "-o", "/dev/full", status=1).err, "No space")


run_tests()
