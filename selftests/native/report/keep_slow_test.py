#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""An instance that --keep-slow keeps has the same row as in a full recording of the same run."""

import os
import random

import waits
from programs import NAMES, THREADS, generate
from tap import BUILD, as_json, markrec, run, run_tests, same
from trace_builder import MS, PID, US, TraceBuilder

SEEDS = int(os.getenv("SEEDS", 24))


def build(seed, is_broken, loss, style):
    chance = random.Random(seed)
    trace = TraceBuilder(period=50 * US, counters=["instructions"] * (seed % 2))
    threads = [trace.thread(number) for number in range(THREADS)]
    counts = {"instructions": 7} if trace.counters else {}
    for number, action, value, name in generate(seed, 600, is_broken, style):
        thread = threads[number]
        thread.work(max(each.now for each in threads) - thread.now, **counts)
        thread.work(chance.randrange(21 * US, 40 * US))
        if action == "wait":
            thread.wait(chance.randrange(100 * US), preempted=value % 3 == 0)
        elif action == "label":
            thread.label(name, str(value))
        elif action == "span":
            thread.emit(action, value, name, thread.now - chance.randrange(900 * US), thread.now)
        elif chance.random() < loss:
            with thread.losing():
                thread.emit(action, value, name)
        else:
            thread.emit(action, value, "" if action == "context" else name)
    if is_broken and seed % 3 == 0:
        threads[0].fork(PID + THREADS).end("x").exit()
        threads[1].exit()
    trace.save("full.data")


def rows(file, ignored):
    """By what identifies an instance. A file has a column only for the labels that are in it."""
    ignored = (*ignored, "hostname", "wall_time")  # the full recording does not give them
    return {
        (row["name"], row["kind"], row["tid"], row["start_ns"]): {
            key: value for key, value in row.items() if value is not None and key not in ignored
        }
        for row in as_json("report", "--instances", "-i", file)["instances"]
    }


def compare(seed, ignored=(), statuses=("ok",)):
    """Returns the slow instances' rows, and how many of the rules' instances were left out."""
    rules = [{"x": 300 * US}, {"x": 900 * US, "y": 200 * US}, {"x": 0}][seed % 3]
    words = [word for rule in rules.items() for word in rule]
    run(f"{BUILD}/tests/apps/keep_slow", "full.data", "kept.data", *words)
    full, kept = rows("full.data", ignored), rows("kept.data", ignored)
    slow = [
        key for key, row in full.items() if row.get("duration_ns", -1) > rules.get(key[0], 1e18)
    ]
    for key in slow + [key for key, row in kept.items() if row["status"] == "ok"]:
        same((seed, kept.get(key)), (seed, full.get(key)))
    for key, row in kept.items():
        if key[0] in rules and row["status"] in statuses:
            same((seed, key, row["status"]), (seed, key, full[key]["status"]))
    return [full[key] for key in slow], sum(key[0] in rules for key in full.keys() - kept.keys())


def check(is_broken, loss=0, style="threads", **options):
    kinds, left_out = set(), 0
    for seed in range(SEEDS):
        build(seed, is_broken, loss, style)
        slow, dropped = compare(seed, **options)
        kinds |= {row["kind"] for row in slow}
        left_out += dropped
    same(kinds, {"span", "async", "told"})
    assert left_out > SEEDS


def test_every_kind_of_span():
    check(is_broken=False)


def test_every_kind_of_broken_pairing():
    # An async ancestor that has ended is not repeated, so a kept instance may lie less deep.
    statuses = ("ok", "doubled", "unended", "open", "stray")
    check(is_broken=True, ignored=("depth", "parent"), statuses=statuses)


def test_lost_markers():
    check(is_broken=False, loss=0.01, ignored=("depth", "parent"))


def test_fibers_that_move_between_threads():
    # A span that is not kept is repeated where it runs, which need not be as deep as where it began.
    check(is_broken=False, style="fibers", ignored=("depth", "parent"))


def test_spans_that_end_after_their_context():
    check(is_broken=False, style="late", ignored=("depth", "parent"))


def test_fibers_with_mistakes_or_losses_keep_their_durations():
    inside = "self_ns samples on_cpu_ns blocked_ns preempted_ns unattended_ns instructions".split()
    ignored = ("depth", "parent", *inside, *NAMES)
    check(is_broken=True, style="fibers", ignored=ignored)
    check(is_broken=False, loss=0.01, style="fibers", ignored=ignored)


def test_in_any_tangle_each_begin_has_one_row():
    for seed in range(SEEDS // 2):
        build(seed, seed % 2, 0, "tangled")
        program = generate(seed, 600, seed % 2, "tangled")
        begins = [str(value) for _, action, value, _ in program if action == "begin"]
        values = [row["value"] for row in rows("full.data", ()).values() if row["kind"] == "span"]
        same(sorted(value for value in values if value != "0"), begins)
        run(f"{BUILD}/tests/apps/keep_slow", "full.data", "kept.data", "x", 300 * US)
        assert rows("kept.data", ())


def build_dense(seed):
    """Markers 300 ns apart, and in the recorder's order: a ring at a time. So most go in batches."""
    chance, trace = random.Random(seed), TraceBuilder(period=7 * US, counters=["instructions"])
    values = iter(range(1, 10**6))

    def play(thread, depth):
        name = chance.choice("xab"[depth > 1 :] if chance.random() < 0.97 else NAMES)
        thread.work(300, instructions=1).begin(name, next(values))
        for _ in range(chance.randrange(4)):
            action = chance.randrange(100)
            thread.work(chance.choice([300] * 30 + [6 * US]))
            if action < 40 and depth < 4:
                play(thread, depth + 1)
            elif action < 70:
                thread.label("y", next(values))
            elif action < 98:
                thread.mark(f"in {name}", next(values))
            elif action == 98:
                thread.wait(chance.randrange(40 * US))
            else:
                thread.emit("span", next(values), "b", thread.now - 100, thread.now)
        thread.work(300).end(name)

    for thread in map(trace.thread, range(THREADS)):
        thread.until_sample += 1  # or a sample could have the time of a marker, and either order
        for _ in range(300):
            if chance.random() < 0.03:
                thread.work(300).context(chance.randrange(2) * thread.tid)
            play(thread, 0)
    trace.save("full.data", is_sorted=False)


def test_batches_of_normal_instances_change_no_row_and_no_count():
    for seed in range(SEEDS // 6):
        build_dense(seed)
        run(f"{BUILD}/tests/apps/keep_slow", "-r", "full.data", "perf.data", "x", 8 * US)
        full, kept = rows("full.data", ()), rows("perf.data", ())
        durations = {key: row["duration_ns"] for key, row in full.items() if key[0] == "x"}
        slow = [key for key, duration in durations.items() if duration > 8 * US]
        for key in [*slow, *kept]:
            same((seed, kept.get(key)), (seed, full[key]))
        (counts,) = as_json("report")["selection"]
        same((counts["slow"], counts["normal"]), (len(slow), len(durations) - len(slow)))
        assert 20 < counts["normal_kept"] < len(durations) / 3 and len(slow) > 10


def test_a_batch_is_written_while_a_kept_instance_waits():
    trace = TraceBuilder(period=MS)
    worker = trace.thread(1)
    for value in range(3000):
        worker.begin("job", value).mark("done").work(US).end("job")
    trace.main.work(MS + 500).begin("request").work(100).wait(50 * US).work(100).end("request")
    trace.save("full.data", is_sorted=False)
    run(f"{BUILD}/tests/apps/keep_slow", "full.data", "perf.data", "request", 10 * US)
    assert set(range(1021, 2050)) < set(kept_jobs()) < set(range(980, 2080))
    same([key[0] for key in rows("perf.data", ())], ["request"])
    assert "done" not in markrec("script").out


def test_an_enclosing_span_places_the_kept_instance_and_has_no_row():
    trace = TraceBuilder()
    for value in range(3):
        with trace.main.span("request", value) as thread:
            thread.work(US).begin("db").work(US + (value == 1) * 900 * US).end("db").work(US)
    trace.save("full.data")
    run(f"{BUILD}/tests/apps/keep_slow", "full.data", "perf.data", "db", 500 * US)
    same(
        [(row["path"], row["count"]) for row in as_json("report")["spans"]],
        [("request", 0), ("request > db", 1)],
    )
    same(markrec("script").out.count("request\tpartial\n"), 2)


def keep(*options):
    """Replaces the recording by what is kept of it, and returns the share of its size that is left."""
    os.rename("perf.data", "full.data")
    run(f"{BUILD}/tests/apps/keep_slow", *options, "full.data", "perf.data", "request", 5 * MS)
    return os.path.getsize("perf.data") / os.path.getsize("full.data")


def culprits():
    keys = ("culprit_kind", "culprit_thread", "culprit_span", "culprit_function")
    report = as_json("report", "--slow", "request", "--above", "5ms")
    return [[cause[key] for key in keys] for cause in report["causes"]]


def test_the_culprit_of_each_kind_of_wait_is_kept():
    causes = (waits.lock_holder, waits.convoy, waits.back_end, waits.sleeping_holder)
    for cause in causes + (waits.preemption, waits.quota, waits.steal):
        waits.Scene().play(cause, requests=1500, every=150)
        full = culprits()
        assert full[0][0] and keep("-r") < 0.5
        same((cause, culprits()), (cause, full))


def jobs(trace, count):
    """Another thread, which is in one long span, runs jobs of 1 ms from the start."""
    worker = trace.thread(1).begin("loop")
    for value in range(count):
        worker.begin("job", value).work(MS, "grind").end("job").mark("done")
    return worker


def kept_jobs():
    lines = [line.split("] ", 1)[-1].split() for line in markrec("script").out.splitlines()]
    return [int(words[1]) for words in lines if words[0] == "begin" and words[2] == "job"]


def test_other_threads_are_kept_during_a_wait_and_a_little_longer():
    def blocked(thread):
        thread.begin("request").wait(10 * MS).end("request")

    def unattended(thread):
        thread.emit("async_begin", 1, "request").work(10 * MS).context(1).work(50 * MS)
        thread.emit("async_end", 1, "request")

    def complete(thread):
        thread.work(10 * MS).emit("span", 0, "request", thread.now - 10 * MS, thread.now)

    def running(thread):
        thread.begin("request").work(10 * MS).end("request")

    def attended(thread):
        thread.context(1).emit("async_begin", 1, "request").work(10 * MS)
        thread.emit("async_end", 1, "request")

    for play in (blocked, unattended, complete, running, attended):
        trace = TraceBuilder()
        jobs(trace, 300)
        play(trace.main.work(100 * MS + 500 * US))
        trace.save()
        keep()
        same((play, kept_jobs()), (play, [] if play in (running, attended) else [*range(100, 131)]))
        same([row["name"] for row in rows("perf.data", ()).values() if row["name"] == "job"], [])


def test_a_thread_that_sleeps_through_the_wait_has_its_span_and_its_last_switch():
    scene = waits.Scene()
    for _ in range(10):
        holder = scene.ready("logger").begin("sync")
        scene.server.work(50 * MS).begin("request")
        holder.wait(70 * MS, "[kernel]", "fsync").work(20 * US).end("sync")
        scene.block(scene.server, holder, *waits.LOCK).end("request")
        for _ in range(100):
            scene.server.work(MS).begin("request").work(300 * US).end("request")
    scene.finish()
    full = culprits()
    keep("-r")
    same(full[0][:3], ["thread", "logger", "sync"])
    same(culprits(), full)


def test_a_span_that_lost_its_end_does_not_keep_everything():
    trace = TraceBuilder(period=100 * MS)
    trace.main.emit("async_begin", 1, "request")
    jobs(trace, 12000)
    trace.save()
    keep()
    same(kept_jobs()[-1], 10000)


run_tests()
