#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The filters of markrec script: each leaves a subset of the unfiltered lines, unchanged."""

from trace_builder import MS, PID, TraceBuilder
from tap import contains, markrec, run_tests, same


def script(*options):
    """Each line's words after its CPU, without a sample's offset and object."""
    lines = markrec("script", *options).out.splitlines()
    assert set(lines) <= set(markrec("script").out.splitlines())
    heads = [line.split("] ", 1)[1] for line in lines if not line.startswith("\t")]
    return [" ".join(head.split("+")[0].split("\t")[0].split()) for head in heads]


def test_by_process_thread_and_time():
    trace = TraceBuilder()
    for n, thread in enumerate((trace.main, trace.thread(1), trace.main.fork(PID + 2))):
        thread.mark("early", n).wait(1000 * MS).mark("late", n)
    trace.save()
    same(script("--pid", PID + 2), ["mark 2 early", "mark 2 late"])
    same(script("--pid", PID, "--time", "+0.5s,"), ["mark 0 late", "mark 1 late"])
    same(script("--tid", f"{PID},{PID + 2}", "--time", ",1.5"), ["mark 0 early", "mark 2 early"])
    same(script("--tid", 1), [])
    contains(markrec("script", "--time", "5,6", status=1).err, "outside the recording")
    contains(markrec("script", "--pid", "x", status=2).err, "not 'x'")


def test_a_span_has_its_own_markers_and_all_that_lies_inside():
    trace = TraceBuilder(stacks=True)
    thread = trace.main.mark("before").work(MS, "idle")
    with thread.span("outer"), thread.span("request", 7):
        thread.begin("db").work(MS, "query").wait(MS, "lock").end("db").label("k", "v")
    thread.work(MS, "idle").emit("span", 3, "queue", thread.now - MS, thread.now)
    trace.thread(1).work(4 * MS, "bystander")
    trace.save()
    inside = ["begin 0 db", "cpu-clock query", "context-switches lock", "end 0 db"]
    same(script("--span", "db"), inside)
    same(script("--span", "request"), ["begin 7 request", *inside, "label 1 k=v", "end 0 request"])
    same(script("--span", "queue"), ["span 3 queue"])
    same(
        script("--span", "request", "--time", "1.0025,"),
        ["end 0 db", "label 1 k=v", "end 0 request"],
    )
    contains(markrec("script", "--span", "reqest", status=1).err, "try: one of 'db', 'request'")


def test_an_async_span_has_its_workers_records():
    trace = TraceBuilder()
    main, worker = trace.main, trace.thread(1)
    main.emit("async_begin", 7, "job").emit("async_begin", 8, "other")
    main.emit("async_begin", 7, "step").work(3 * MS, "loop").emit("async_end", 7, "step")
    main.emit("async_end", 7, "job").emit("async_begin", 7, "reused")
    worker.wait(MS // 2).context(7).work(MS, "run").context(8).work(MS, "elsewhere")
    trace.save()
    begins = ["async_begin 7 job", "async_begin 7 step"]
    ends = ["async_end 7 step", "async_end 7 job"]
    same(script("--span", "job"), [*begins, "context 7", "cpu-clock run", "context 8", *ends])


def test_a_phase_has_the_samples_of_threads_without_one():
    trace = TraceBuilder()
    trace.main.mark("load").wait(2 * MS).mark("solve").work(MS, "solver")
    trace.thread(1).work(MS, "reader")
    trace.save()
    same(script("--span", "load"), ["mark 0 load", "cpu-clock reader"])


def test_losses_are_never_filtered_out():
    trace = TraceBuilder()
    trace.main.begin("a").end("a").work(MS).lose_records(5)
    trace.save()
    same(script("--span", "a", "--tid", 1), ["lost 5 records"])


run_tests()
