#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""markrec show: each wait of an instance, and what it waited for."""

import waits
from trace_builder import MS, PID, START, US, TraceBuilder
from tap import as_json, contains, expect, markrec, run_tests, same


def steps(kind, *words):
    return [step for step in as_json("show", *words)["steps"] if step["step"] == kind]


def play(cause, **options):
    """Returns the slowest request's one wait, and its blockers."""
    waits.Scene(**options).play(cause, requests=60)
    (wait,) = steps("wait", "request")
    return wait, steps("blocker", "request")


def test_waits_lie_in_their_spans_and_split_the_runs():
    trace = TraceBuilder(stacks=True)
    with trace.main.wait(MS).span("request") as thread:
        thread.work(MS, "a").wait(2 * MS, preempted=True).work(MS, "a")
        thread.begin("db").wait(3 * MS, "lock", "query").end("db").wait(4 * MS)
    thread.wait(MS)
    trace.save()
    shown = as_json("show", "request")
    same(
        [(step["depth"], step["offset_ns"] // MS, step["summary"]) for step in shown["steps"]][1:],
        [
            (1, 1, "ran a (1 sample)"),
            (1, 1, "preempted"),
            (1, 4, "ran a (1 sample)"),
            (1, 4, "db"),
            (2, 4, "blocked in lock <- query"),
            (1, 7, "blocked"),
        ],
    )
    same([step["duration_ns"] for step in steps("wait", "request")], [2 * MS, 3 * MS, 4 * MS])
    contains(" ".join(shown["notes"]), "--wakeups=own")
    (left_out,) = [r for r in as_json("show", "request", "--top=2")["left_out"] if r["total_ns"]]
    expect(left_out, step="wait", count=1, total_ns=2 * MS)


def test_the_holder_of_a_lock():
    wait, (holder, runqueue, *_) = play(waits.lock_holder)
    expect(wait, kind="blocked", waker="thread", waker_tid=PID + 1)
    expect(holder, kind="thread", comm="compactor", name="compaction", function="merge_tables")
    expect(runqueue, kind="runqueue", duration_ns=5 * US)
    same(holder["duration_ns"] + runqueue["duration_ns"], wait["duration_ns"])
    expect(as_json("show", "request")["instance"][0], runqueue_ns=5 * US)
    out = markrec("show", "request").out
    contains(out, "waited for thread compactor, which ran merge_tables (span compaction)\n")
    assert "decoy" not in out and "after the wake-up" not in out


def test_a_chain_leads_past_the_waker():
    wait, blockers = play(waits.convoy)
    contains(wait["summary"], "woken by thread writer")
    expect(blockers[0], comm="flusher", function="write_pages")


def test_another_process_and_a_holder_that_sleeps():
    contains(play(waits.back_end)[1][0]["summary"], f"thread db of process {PID + 1}, which ran")
    holder = play(waits.sleeping_holder)[1][0]
    expect(holder, comm="logger", function=None)
    contains(holder["where"], "fsync <- write_log")


def test_an_interrupt_blames_no_thread():
    wait, blockers = play(waits.timer)
    expect(wait, waker="timer", waker_tid=None)
    same([blocker["kind"] for blocker in blockers], ["runqueue"])


def test_preemption_a_quota_and_steal_time():
    expect(play(waits.preemption)[1][0], kind="cpu", comm="hog", function="encode")
    same([blocker["kind"] for blocker in play(waits.quota)[1]], ["quota"])
    waits.Scene().play(waits.steal, requests=60)
    expect(as_json("show", "request")["instance"][0], steal_ns=2 * waits.LONG - 10 * MS)


def test_without_wakeups_only_a_close_coincidence_is_named():
    (holder,) = play(waits.lock_holder, wakeups=False)[1]
    same(holder["summary"], "while thread compactor ran merge_tables (span compaction)")

    trace = TraceBuilder()
    trace.main.wait(30 * MS).begin("request").wait(20 * MS).end("request")
    busy, napping = trace.thread(1), trace.thread(2)
    busy.cpu, napping.cpu = 1, 2
    for n in range(20):
        busy.begin(f"job {n}").work(5 * MS, f"f{n}").end(f"job {n}")
        napping.work(4 * MS, "poll").wait(MS)
    trace.save()
    same(steps("blocker", "request"), [])


def test_the_job_ahead_in_a_queue():
    trace = TraceBuilder()
    main, worker = trace.main, trace.thread(1).name("pool")
    main.emit("async_begin", 1, "job").wait(MS).emit("async_begin", 2, "job")
    worker.context(1).work(10 * MS, "export").emit("async_end", 1, "job")
    worker.emit("span", 2, "queued", START + MS, worker.now)
    worker.context(2).work(MS, "lookup").emit("async_end", 2, "job")
    trace.save()
    (wait,) = steps("wait", "job", 2)
    expect(wait, kind="unattended", offset_ns=0, duration_ns=9 * MS, tid=None)
    for words in (["job", 2], ["queued"]):
        (ahead,) = steps("blocker", *words)
        expect(ahead, kind="queue", comm="pool", function="export", duration_ns=9 * MS)
    same(steps("wait", "queued"), [])


def test_a_long_chain_is_cut_short():
    trace = TraceBuilder(wakeups=True)
    threads = [trace.thread(n).name(f"t{n}") for n in range(1, 9)]
    waker = threads[0].begin("a").work(MS)
    trace.main.begin("request")
    for thread in (*threads[1:], trace.main):
        waker.wake(thread)
        waker = thread.begin("b").wait(waker.now - thread.now + 1).work(MS)
    trace.main.end("b").end("request")
    trace.save()
    blockers = steps("blocker", "request")
    same([blocker["kind"] for blocker in blockers], ["thread"] * 5 + ["more"])


def test_without_switches_no_wait_is_claimed():
    trace = TraceBuilder(switches=False)
    trace.main.emit("async_begin", 1, "job").context(1).work(MS).emit("async_end", 1, "job")
    trace.save()
    same(steps("wait", "job"), [])
    contains(markrec("show", "job").out, "Without context switches")


run_tests()
