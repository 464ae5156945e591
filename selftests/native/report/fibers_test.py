#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Spans that belong to a context, and the spans of markrec mark, which have a family."""

import collections
import json
import random

from tap import BUILD, as_json, contains, expect, markrec, run, run_tests, same, spans
from trace_builder import MS, PID, US, TraceBuilder

FOR_PARENT = 0x2


def instances(*options):
    rows = as_json("report", "--instances", *options)["instances"]
    return {(row["name"], int(row["value"])): row for row in rows}


def meet(*threads):
    now = max(thread.now for thread in threads) + US
    return [thread.wait(now - thread.now) for thread in threads][0]


def test_random_fibers_get_their_own_time_and_samples():
    """The model knows which fiber runs, and charges that fiber's stack and its thread's loop."""
    for seed in range(12):
        chance = random.Random(seed)
        trace = TraceBuilder(period=10 * US, counters=["instructions"])
        threads = [trace.thread(number).begin("loop", number) for number in range(3)]
        stacks = {fiber: [] for fiber in range(1, 6)}
        wanted = collections.defaultdict(collections.Counter)
        for value in range(400):
            number, fiber = chance.randrange(3), chance.choice(list(stacks))
            thread, stack = threads[number], stacks[fiber]
            thread.wait(max(each.now for each in threads) - thread.now + 30 * US).context(fiber)
            if len(stack) < chance.randrange(5):
                stack.append((chance.choice("ab"), value))
                wanted[stack[-1]]["duration_ns"] -= thread.begin(*stack[-1]).now
            samples, blocked = chance.randrange(3, 9), chance.randrange(50 * US)
            thread.wait(blocked).work(samples * 10 * US, instructions=samples)
            costs = dict(samples=samples, instructions=samples, on_cpu_ns=samples * 10 * US)
            wanted["loop", number].update(costs)
            for key in stack:
                wanted[key].update(costs, blocked_ns=blocked)
            while stack and chance.random() < 0.4:
                wanted[stack[-1]]["duration_ns"] += thread.now
                thread.end(stack.pop()[0])
            thread.context(0)
        for thread in threads:
            thread.end("loop")
        trace.save()

        rows, still_open = instances(), [key for stack in stacks.values() for key in stack]
        same(rows.keys(), wanted.keys())
        for key, row in rows.items():
            if key in still_open:
                assert row["status"] in ("open", "doubled")
                continue
            expect(row, status="ok", **wanted[key])
            states = ("on_cpu_ns", "blocked_ns", "preempted_ns", "unattended_ns")
            same(sum(row[state] or 0 for state in states), row["duration_ns"])


def two_requests():
    """The first moves to another thread. The second runs on the first thread meanwhile."""
    trace = TraceBuilder(period=100 * US, stacks=True)
    one, two = trace.main.begin("loop"), trace.thread(1)
    one.emit("async_begin", 1, "request").context(1).begin("io", 1).work(MS, "ask").context(0)
    one.emit("async_begin", 2, "request").context(2).begin("io", 2).work(3 * MS, "other")
    one.context(0).work(MS, "schedule")
    two.wait(one.now - two.now).context(1).label("side", "two").work(2 * MS, "parse")
    two.wait(MS, "[kernel]", "read").end("io").context(0).emit("async_end", 1, "request")
    one.wait(two.now - one.now).context(2).end("io").context(0).emit("async_end", 2, "request")
    one.end("loop")
    trace.save()


def test_the_report_gives_a_suspended_span_its_own_stints():
    two_requests()
    rows = instances()
    expect(rows["io", 1], duration_ns=8 * MS, on_cpu_ns=3 * MS, blocked_ns=MS, samples=30)
    expect(rows["io", 1], unattended_ns=4 * MS, parent="request", side="two", tid=PID)
    expect(rows["io", 2], duration_ns=7 * MS, on_cpu_ns=3 * MS, unattended_ns=4 * MS, side=None)
    expect(rows["loop", 0], duration_ns=8 * MS, self_ns=4 * MS, samples=50, unattended_ns=None)
    expect(spans()["request > io"], count=2, unattended_ns=8 * MS, samples=60)
    functions = as_json("report", "--span", "io")["functions"]
    same({row["function"] for row in functions}, {"ask", "other", "parse"})


def test_show_follows_a_span_to_its_next_thread():
    two_requests()
    for name in ("io", "request"):
        shown = as_json("show", name, "1")
        same({row["function"] for row in shown["functions"]}, {"ask", "parse"})
        text = markrec("show", name, "1").out
        contains(text, "no thread worked on it")
        contains(text, "read")
    loop = as_json("show", "loop")["functions"]
    same({row["function"] for row in loop}, {"ask", "other", "schedule"})


def test_the_exports_let_suspended_spans_overlap():
    two_requests()
    events = json.loads(markrec("export", "--format=chrome", "-o", "-").out)["traceEvents"]
    same(sorted(event["ph"] for event in events if event["name"] == "io"), list("bbee"))
    folded = markrec("export", "--format=folded", "--span", "io", "-o", "-").out
    same({line.split(";")[-1] for line in folded.splitlines()}, {"ask 10", "other 30", "parse 20"})


def test_a_span_that_ends_after_its_context_stays_on_its_thread():
    """Even if another thread works in that context meanwhile."""
    trace = TraceBuilder()
    one, two = trace.main.context(1).begin("send").work(MS).context(0), trace.thread(1)
    two.wait(2 * MS).context(1).begin("receive").work(9 * MS).end("receive")
    one.work(MS).begin("log").work(2 * MS).end("log").end("send")
    trace.save()
    rows = instances()
    expect(rows["send", 0], duration_ns=4 * MS, on_cpu_ns=4 * MS, samples=4, unattended_ns=None)
    expect(rows["log", 0], parent="send")
    expect(rows["receive", 0], status="ok", parent=None, samples=9)


def test_an_end_under_another_context_pairs_on_its_thread():
    trace = TraceBuilder()
    trace.main.begin("outer").context(1).begin("inner").work(MS).context(2).work(MS).end("inner")
    trace.main.end("outer")
    trace.save()
    for row in instances().values():
        expect(row, status="ok", duration_ns=2 * MS, samples=2)


def test_threads_that_share_a_context_keep_their_own_spans():
    trace = TraceBuilder()
    one, two = trace.main, trace.thread(1)
    one.context(1).begin("part", 1).work(MS).context(0).work(2 * MS).context(1).end("part")
    two.context(1).begin("part", 2).work(2 * MS).context(0).work(3 * MS).context(1).end("part")
    trace.save()
    same([row["duration_ns"] for _, row in sorted(instances().items())], [3 * MS, 5 * MS])


def test_a_thread_that_hands_over_without_leaving_the_context():
    trace = TraceBuilder()
    trace.main.emit("async_begin", 1, "request").context(1).begin("io").work(MS).wait(9 * MS)
    trace.thread(1).wait(3 * MS).context(1).end("io")
    trace.save()
    expect(instances()["io", 0], status="ok", duration_ns=3 * MS, on_cpu_ns=MS)


def test_a_scheduler_may_end_its_span_before_it_leaves_the_context():
    trace = TraceBuilder()
    trace.main.begin("run", 1).context(1).begin("io").work(MS).end("run").context(0).work(MS)
    trace.main.begin("run", 2).context(1).work(MS).end("io").end("run")
    trace.save()
    expect(instances()["io", 0], status="ok", duration_ns=3 * MS, on_cpu_ns=2 * MS)


def test_a_fiber_from_before_the_recording_takes_no_other_fibers_span():
    trace = TraceBuilder()
    thread = trace.main
    thread.seq = 1000
    for turn in range(20):
        thread.context(1 + turn % 4).end("io").begin("io", turn).work(MS).context(0)
    trace.save()
    durations = [row["duration_ns"] for row in instances().values() if row["status"] == "ok"]
    same(durations, [4 * MS] * 16)


def test_a_loss_while_a_span_is_suspended_damages_it():
    trace = TraceBuilder()
    thread = trace.main.context(1).begin("io", 1).context(0).work(MS)
    with thread.losing():
        thread.context(1).end("io").begin("io", 2).context(0)
    thread.work(MS).context(1).end("io")
    trace.save()
    same([row["status"] for row in instances().values()], ["damaged"])


def test_a_begin_that_a_request_leaks_does_not_reach_the_next_with_its_id():
    trace = TraceBuilder()
    for value in range(3):
        thread = meet(trace.thread(value % 2), trace.main)
        thread.emit("async_begin", 1, "request").context(1).label("n", value).begin("leak", value)
        trace.main.now = thread.work(MS).context(0).emit("async_end", 1, "request").now
        thread.exit()
    trace.save()
    rows = as_json("report", "--instances")["instances"]
    same([row["n"] for row in rows if row["name"] == "request"], ["0", "1", "2"])
    same([row["status"] for row in rows if row["name"] == "leak"], ["unended"] * 3)


def test_a_fiber_that_leaks_in_every_turn_still_pairs_the_rest():
    trace = TraceBuilder(period=1000 * MS)
    for turn in range(1500):
        trace.main.context(1).begin("leak").begin("io").context(0).work(US).context(1).end("io")
    trace.save()
    expect(spans()["leak > io"], count=1500, total_ns=1500 * US)


def mark(shell, kind, name):
    """As the decoder gives it: unnumbered, and on the shell's thread."""
    seq, shell.seq = shell.seq, -1
    shell.emit(kind, 0, name, shell.pid, shell.tid, flags=FOR_PARENT).seq = seq
    return shell


def build(trace, shell, ms):
    """make runs two compilers at once, and then sleeps for 2 ms."""
    make = mark(shell, "begin", "build").fork(shell.now // US)
    make.add(14)
    compilers = [make.fork(make.pid + number) for number in (1, 2)]
    for compiler in compilers:
        compiler.add(14)
        compiler.work(ms * MS, "compile").exit()
    make.wait((ms + 2) * MS, "[kernel]", "nanosleep").work(MS, "link").exit()
    mark(shell.wait(make.now - shell.now, "[kernel]", "wait4"), "end", "build").work(10 * US)


def test_a_shells_span_has_the_work_of_what_it_forks():
    trace = TraceBuilder(stacks=True)
    shell = trace.main
    shell.fork(PID + 1).work(30 * MS, "earlier")
    later = mark(shell, "begin", "all").fork(PID + 2)
    build(trace, shell, 5)
    mark(shell.wait(2 * MS), "end", "all")
    later.wait(9 * MS).work(5 * MS, "background")
    trace.save()

    rows = instances()
    expect(rows["build", 0], duration_ns=8 * MS, samples=11, forked=0)
    expect(rows["build", 0], on_cpu_ns=6 * MS, blocked_ns=2 * MS)
    expect(rows["all", 0], samples=12)
    for verb in (["report", "--span"], ["show"]):
        functions = as_json(*verb, "build")["functions"]
        same({row["function"] for row in functions}, {"compile", "link"})
    waits = str(as_json("report", "--span", "build")["waits"])
    assert "nanosleep" in waits and "wait4" not in waits, waits
    contains(markrec("export", "--format=folded", "-o", "-").out, "all;build;compile 10")
    same(markrec("script", "--span", "build").out.count("cpu-clock"), 11)


def test_keep_slow_keeps_a_shells_children_however_long_they_run():
    trace = TraceBuilder(period=10 * MS)
    for ms in (100, 15_000, 100):
        build(trace, trace.main, ms)
    trace.save("full.data")
    run(f"{BUILD}/tests/apps/keep_slow", "full.data", "perf.data", "build", 1000 * MS)
    full = as_json("report", "--instances", "-i", "full.data")["instances"]
    (kept,) = as_json("report", "--instances")["instances"]
    same(kept | {"hostname": None, "wall_time": None}, full[1])
    same(full[1]["samples"], 3000)


run_tests()
