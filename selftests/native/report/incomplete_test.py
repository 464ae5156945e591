#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Spans that do not pair up are counted, and change no other span's statistics."""

import random

from trace_builder import MS, PID, US, TraceBuilder
from tap import as_json, contains, expect, markrec, run_tests, same, spans

STATUSES = ("doubled", "unended", "open", "stray", "damaged", "early", "forked")


def serve(thread, count=10):
    for _ in range(count):
        with thread.span("request"):
            thread.work(MS).begin("db").work(2 * MS).end("db")
        thread.begin("tidy").work(MS).end("tidy")


def check(trace, **statuses):
    """Twenty requests went well, besides the instances with these statuses."""
    trace.save()
    rows = spans()
    found = {status: sum(row[status] for row in rows.values()) for status in STATUSES}
    same({status: count for status, count in found.items() if count}, statuses)
    same([path for path in rows if rows[path]["count"]], ["request", "request > db", "tidy"])
    expect(rows["request"], count=20, total_ns=60 * MS, self_ns=20 * MS, max_ns=3 * MS, samples=60)
    expect(rows["tidy"], count=20, total_ns=20 * MS)
    for status in statuses:
        contains(markrec("report").out, status.upper())


def around(disturb, **statuses):
    trace = TraceBuilder()
    serve(trace.main)
    disturb(trace.main)
    serve(trace.main)
    check(trace, **statuses)


def test_a_doubled_begin():
    around(lambda thread: thread.begin("request").work(50 * MS), doubled=1)


def test_an_error_path_that_ends_nothing():
    around(lambda thread: thread.begin("request").begin("db").work(50 * MS), doubled=2)


def test_a_stray_end():
    around(lambda thread: thread.end("request").end("nothing"), stray=2)


def test_a_span_open_at_exit():
    trace = TraceBuilder()
    serve(trace.main, 20)
    trace.main.begin("request").work(50 * MS).begin("db").exit()
    check(trace, open=2)
    rows = as_json("report", "--instances")["instances"]
    expect(rows[-1], name="request", status="open", duration_ns=None)


def test_a_child_that_its_parent_outlives():
    trace = TraceBuilder()
    serve(trace.main, 19)
    with trace.main.span("request") as thread:
        thread.begin("db").work(2 * MS).end("db").begin("leak").work(MS)
    thread.begin("tidy").work(MS).end("tidy")
    check(trace, unended=1)


def test_a_fork_inside_a_span_is_one_instance():
    trace = TraceBuilder()
    serve(trace.main, 19)
    with trace.main.span("request") as thread:
        child = thread.work(MS).fork(PID + 1)
        child.work(50 * MS).end("request").exit()
        thread.begin("db").work(2 * MS).end("db")
    thread.begin("tidy").work(MS).end("tidy")
    check(trace, forked=1)


def test_a_loss_that_joins_two_instances():
    def disturb(thread):
        thread.begin("request").begin("db")
        with thread.losing():
            thread.end("db").end("request").work(50 * MS).begin("request")
        thread.end("request")

    around(disturb, damaged=2)


def test_a_loss_of_a_begin_keeps_the_children_under_their_parent():
    def disturb(thread):
        with thread.losing():
            thread.begin("request")
        thread.begin("db").work(2 * MS).end("db").work(50 * MS).end("request")

    around(disturb, damaged=1)


def test_a_loss_at_the_very_end():
    trace = TraceBuilder()
    serve(trace.main, 20)
    with trace.main.begin("request").work(MS).losing():
        trace.main.end("request")
    check(trace, damaged=1)


def test_another_threads_loss_damages_nothing():
    trace = TraceBuilder()
    serve(trace.main, 20)
    with trace.thread(1).mark("a").wait(2 * MS).losing():
        trace.lost += 5
    check(trace)


def test_a_recording_that_starts_inside_a_span():
    trace = TraceBuilder()
    trace.main.seq = 500
    trace.main.begin("db").work(2 * MS).end("db").end("request")
    serve(trace.main, 20)
    check(trace, early=1)


def test_a_signal_handler_that_overtakes_a_marker_is_no_loss():
    trace = TraceBuilder()
    with trace.main.span("a") as thread:
        thread.seq = 2
        thread.mark("in the handler").seq = 1
        thread.mark("interrupted").seq = 3
    trace.save()
    expect(spans()["a"], count=1, damaged=0)


def test_lost_switches_leave_the_duration_and_take_the_breakdown():
    trace = TraceBuilder(period=1000 * MS)
    thread = trace.main.wait(MS)
    trace.switches = False
    thread.work(US).begin("a").wait(5 * MS).end("a").work(US).lose_records(2)
    trace.switches = True
    thread.work(US).begin("a").work(MS).end("a")
    trace.save()
    expect(spans()["a"], count=2, total_ns=6 * MS, timed=1, on_cpu_ns=MS)


def test_incomplete_async_spans():
    trace = TraceBuilder()
    thread = trace.main
    for kind, number in (("begin", 1), ("begin", 1), ("end", 1), ("end", 2), ("begin", 3)):
        thread.emit(f"async_{kind}", number, "call").work(MS)
    trace.save()
    expect(spans()["call"], count=1, total_ns=MS, doubled=1, stray=1, open=1)


def model(markers):
    """An end closes its thread's innermost span of that name, and abandons those inside it."""
    whole, broken, stack = [], 0, []
    for time, is_begin, name in markers:
        names = [each for each, _ in stack]
        if is_begin:
            stack.append((name, time))
        elif name in names:
            index = len(names) - 1 - names[::-1].index(name)
            whole.append((name, stack[index][1], time - stack[index][1]))
            broken += len(stack) - index - 1
            del stack[index:]
        else:
            broken += 1
    return whole, broken + len(stack)


def test_any_begins_and_ends_pair_up_as_in_a_plain_model():
    for seed in range(40):
        chance, trace, whole, broken = random.Random(seed), TraceBuilder(), [], 0
        for thread in map(trace.thread, range(3)):
            markers = []
            for _ in range(200):
                is_begin, name = chance.random() < 0.4 + seed / 200, chance.choice("abcd")
                thread.work(chance.randrange(1, 5000))
                markers.append((thread.now, is_begin, name))
                thread.emit("begin" if is_begin else "end", 0, name)
            whole += [(thread.tid, *each) for each in model(markers)[0]]
            broken += model(markers)[1]
        trace.save()
        rows = as_json("report", "--instances")["instances"]
        keys = ("tid", "name", "start_ns", "duration_ns")
        found = [tuple(row[key] for key in keys) for row in rows if row["status"] == "ok"]
        same((seed, sorted(found), len(rows) - len(found)), (seed, sorted(whole), broken))
        same(sum(row["count"] for row in as_json("report")["spans"]), len(whole))


def test_after_any_losses_each_ok_instance_really_happened():
    for seed in range(40):
        chance, trace, truth = random.Random(seed), TraceBuilder(), set()
        thread, stack = trace.main, []
        for _ in range(400):
            is_begin = not stack or (len(stack) < 4 and chance.random() < 0.5)
            thread.work(chance.randrange(1, 5000))
            if is_begin:
                stack.append((chance.choice("abc"), thread.now, trace.lost))
            name, start, lost_before = stack[-1] if is_begin else stack.pop()
            if chance.random() < 0.05:
                with thread.losing():
                    thread.emit("begin" if is_begin else "end", 0, name)
            else:
                thread.emit("begin" if is_begin else "end", 0, name)
            if not is_begin and trace.lost == lost_before:
                truth.add((name, start, thread.now - start))
        trace.save()
        rows = as_json("report", "--instances")["instances"]
        keys = ("name", "start_ns", "duration_ns")
        found = {tuple(row[key] for key in keys) for row in rows if row["status"] == "ok"}
        same((seed, found), (seed, truth))


run_tests()
