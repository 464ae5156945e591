#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The default report, --span and --instances, on recordings whose every statistic is known."""

import shlex

from trace_builder import MS, PID, START, US, TraceBuilder
from tap import as_csv, as_json, contains, expect, markrec, run_tests, same, spans


def shop(**options):
    """Request n takes n + 6 ms: n of work, then 3 blocked and 2 preempted in db, then 1."""
    trace = TraceBuilder(**options)
    thread = trace.main
    for n in range(1, 101):
        with thread.span("request", n):
            thread.work(n * MS, "parse", "serve")
            with thread.span("db", n % 2):
                thread.mark(f"query {n}", n).wait(3 * MS, "lock", "query")
                thread.wait(2 * MS, preempted=True)
            thread.work(MS, "reply", "serve")
            thread.label("customer", "odd" if n % 2 else "even").label("bytes", n * 10)
        thread.emit("gauge", n - 11, "depth").work(MS, "idle")
    trace.save()


def test_a_row_has_each_statistic():
    shop()
    rows = spans()
    same(list(rows), ["request", "request > db"])
    expect(rows["request"], count=100, total_ns=5650 * MS, self_ns=5150 * MS, samples=5150)
    expect(rows["request"], p50_ns=56 * MS, p90_ns=96 * MS, p99_ns=105 * MS, max_ns=106 * MS)
    expect(rows["request"], on_cpu_ns=5150 * MS, blocked_ns=300 * MS, preempted_ns=200 * MS)
    expect(rows["request"], hottest="parse 98%, reply 1.9%")
    expect(rows["request > db"], depth=1, total_ns=500 * MS, on_cpu_ns=0, samples=0)
    expect(as_json("report")["gauges"][0], name="depth", count=100, min=-10, mean=39.5, max=89)


def test_the_terminal_shows_a_tree():
    shop()
    lines = [" ".join(line.split()) for line in markrec("report").out.splitlines()]
    same(lines[0], "SPAN COUNT TOTAL SELF P50 P90 P99 MAX ON-CPU BLOCKED PREEMPTED")
    same(lines[1], "request 100 5.65 s 5.15 s 56.0 ms 96.0 ms 105 ms 106 ms 5.15 s 300 ms 200 ms")
    contains(markrec("report").out, "\n  db ")
    contains(lines, "All 5,250 samples of cpu-clock, of which 100 are in no span")


def test_without_switches_the_breakdown_is_not_counted():
    shop(switches=False)
    expect(spans()["request"], total_ns=5650 * MS, on_cpu_ns=None, blocked_ns=None)
    expect(as_csv("report")[0], on_cpu_ns="not counted")
    contains(markrec("report").out, "not counted")


def test_a_file_without_markers_says_how_to_get_some():
    trace = TraceBuilder()
    trace.save()
    contains(" ".join(markrec("report").out.split()), "record with --span")


def test_one_span_in_detail():
    shop(stacks=True)
    report = as_json("report", "--span", "request", "--top", 3)
    buckets = report["histogram"]
    for bucket in buckets:
        inside = [n for n in range(7, 107) if bucket["from_ns"] <= n * MS < bucket["until_ns"]]
        same(bucket["count"], len(inside))
    same(sum(bucket["count"] for bucket in buckets), 100)
    same([row["value"] for row in report["slowest"]], ["100", "99", "98"])
    expect(report["slowest"][0], duration_ns=106 * MS, labels="customer=even bytes=1000")
    same(
        sorted((row["text"], row["offset_ns"]) for row in report["inside"] if row["rank"] == 2),
        [("db", 99 * MS), ("query 99", 99 * MS)],
    )
    same([row["function"] for row in report["functions"]], ["parse", "reply"])
    expect(report["callers"][0], function="parse", callers="serve", samples=5050)
    expect(report["waits"][0], where="lock <- query", count=100, blocked_ns=300 * MS)
    contains(markrec("report", "--span", "request").out, "#####")


def test_instances_have_the_promised_columns():
    trace = TraceBuilder(counters=["page-faults"])
    with trace.main.span("a", 2**64 - 1) as thread:
        thread.label("name", "x").label("page-faults", 7).work(2 * MS, page_faults=5)
    trace.save()
    row = as_csv("report", "--instances")[0]
    same(list(row)[:7], "name value pid tid start_ns duration_ns samples".split())
    same(list(row.values())[:7], list(map(str, ["a", 2**64 - 1, PID, PID, START, 2 * MS, 2])))
    labels_and_counters = [("label:name", "x"), ("label:page-faults", "7"), ("page-faults", "5")]
    same(list(row.items())[18:21], labels_and_counters)
    same(as_json("report", "--instances")["instances"][0]["value"], str(2**64 - 1))


def test_many_instances_stream_whole():
    trace = TraceBuilder()
    for n in range(5000):
        trace.main.begin("a", n).work(US).end("a")
    trace.save()
    same([int(row["value"]) for row in as_csv("report", "--instances")], list(range(5000)))
    same(len(as_json("report", "--instances")["instances"]), 5000)
    same(markrec("report", "--instances").out.count(" ok\n"), 5000)


def test_a_label_that_comes_last_still_groups_the_spans_inside():
    shop()
    rows = as_json("report", "--group-by", "customer")["spans"]
    same(
        [(row["name"], row["group"], row["count"]) for row in rows],
        [(name, group, 50) for group in ("even", "odd") for name in ("request", "db")],
    )
    for view in (["--span", "db"], ["--slow", "db"]):
        groups = as_json("report", *view, "--group-by", "customer")["spans"]
        same({row["group"]: row["count"] for row in groups}, {"odd": 50, "even": 50})
    rows = as_csv("report", "--instances", "--span", "db", "--group-by", "customer")
    same([row["group"] for row in rows[:3]], ["odd", "even", "odd"])


def test_group_by_value():
    shop()
    rows = as_json("report", "--span", "db", "--group-by", "value")["spans"]
    same({row["group"]: row["count"] for row in rows}, {"0": 50, "1": 50})
    same(len(as_json("report", "--group-by", "value")["spans"]), 200)


def test_filters():
    trace = TraceBuilder()
    for thread in (trace.main, trace.thread(1), trace.main.fork(PID + 2)):
        for _ in range(10):
            thread.begin("a").work(100 * MS).end("a")
    trace.save()
    for options, count in (
        (["--pid", PID], 20),
        (["--tid", f"{PID + 1}, {PID + 2}"], 20),
        (["--pid", PID + 2, "--tid", PID + 2], 10),
        (["--time", "1.2,1.5"], 9),
        (["--time", "+200ms,"], 24),
        (["--time", "+0,+0.1"], 3),
        (["--time", ",45%"], 15),
        (["--time", "45%-100%"], 15),
        (["--time", "25%/2"], 6),
    ):
        same((options, spans(*options)["a"]["count"]), (options, count))
    contains(markrec("report", "--tid", 1).out, "No span passes the filters")
    contains(markrec("report", "--time", "5,6", status=1).err, "runs from 1.000000 to 2.000000")


def test_plain_markers_make_phases():
    trace = TraceBuilder()
    main, helper = trace.main, trace.thread(1)
    main.work(2 * MS, "start").mark("load").work(10 * MS, "read").mark("step 1").wait(30 * MS)
    helper.wait(13 * MS).work(20 * MS, "crunch")
    main.mark("step 2").work(5 * MS, "write").exit()
    trace.save()
    rows = spans()
    same(list(rows), ["load", "step 1", "step 2"])
    expect(rows["load"], kind="phase", total_ns=10 * MS, hottest="read 100%")
    expect(rows["step 1"], blocked_ns=30 * MS, samples=20, hottest="crunch 100%")
    expect(rows["step 2"], count=1, total_ns=5 * MS)


def test_phases_that_differ_only_in_many_numbers_are_one():
    trace = TraceBuilder()
    for n in range(100):
        trace.main.mark(f"request {n} at 0x{n * 4099:x}").work(MS).mark("done").work(US)
    trace.save()
    same(
        {name: row["count"] for name, row in spans().items()}, {"request # at #": 100, "done": 100}
    )


def test_counters_give_totals_and_rates():
    trace = TraceBuilder(counters=["cycles", "instructions", "cache-references", "cache-misses"])
    for thread in (trace.main, trace.thread(1)):
        with thread.work(MS, cycles=999).span("a"):
            thread.work(MS, cycles=100, instructions=250, cache_references=40, cache_misses=10)
    trace.save()
    expect(spans()["a"], cycles=200, instructions=500, IPC=2.5, **{"cache-misses rate": 0.25})


def test_what_was_not_counted_is_never_0():
    trace = TraceBuilder(counters=["cycles", "context-switches"], user_only=True)
    thread = trace.main
    thread.begin("whole").work(MS, cycles=5).end("whole")
    for name in ("whole", "shared"):
        with thread.span(name):
            thread.work(MS, cycles=3).missed += 10
    trace.save()
    expect(spans()["whole"], count=2, counted=1, cycles=5, **{"context-switches": None})
    expect(spans()["shared"], cycles=None)
    same([row["cycles"] for row in as_csv("report", "--instances")], ["5"] + ["not counted"] * 2)
    contains(markrec("report").out, "Some instances' counters were not counted")
    expect(spans()["whole"], counted_share=0.5)
    contains(markrec("report").out, "TIME COUNTED")


def test_every_view_gives_the_share_of_a_multiplexed_event():
    trace = TraceBuilder(counters=["cycles"], missed_ppm={0: 670000, 2: 560000, 99: 1})
    for number in range(30):
        trace.main.begin("a", number).work(MS, cycles=5).end("a")
    trace.save()
    for view in ([], ["--span", "a"], ["--instances"], ["--slow", "a"]):
        contains(markrec("report", *view).out, "cpu-clock was sampled for only 33%")
        contains(markrec("report", *view).out, "The counters ran for only 44%")
    contains(markrec("show", "a", 3).out, "The counters ran for only 44%")
    contains(markrec("diff", "perf.data", "--vs", "perf.data").out, "only part of the time")
    expect(spans()["a"], cycles=150, counted_share=None)


def test_async_spans_get_their_costs_by_context():
    trace = TraceBuilder(counters=["instructions"])
    first, second = trace.main, trace.thread(1)
    first.emit("async_begin", 1, "call").emit("async_begin", 2, "call")
    first.context(1).label("user", "one").work(3 * MS, "parse", instructions=30)
    first.context(2).work(5 * MS, "parse", instructions=50).wait(MS)
    first.context(0).work(10 * MS, "poll", instructions=1000)
    second.wait(10 * MS).context(2).begin("send").work(7 * MS, "send", instructions=70).end("send")
    second.emit("async_end", 2, "call").work(MS, "poll", instructions=1000)
    # The span ends on one thread while it is still the other thread's context.
    second.context(1).work(2 * MS, "send", instructions=20).wait(10 * MS).context(0)
    first.wait(2 * MS).emit("async_end", 1, "call")
    trace.save()
    rows = {row["value"]: row for row in as_json("report", "--instances")["instances"]}
    expect(rows["1"], duration_ns=21 * MS, on_cpu_ns=5 * MS, samples=5, instructions=50, user="one")
    expect(rows["1"], blocked_ns=MS, unattended_ns=15 * MS)
    expect(rows["2"], duration_ns=17 * MS, on_cpu_ns=12 * MS, samples=12, instructions=120)
    same(list(spans()), ["call", "call > send"])
    expect(spans()["call"], hottest="send 53%, parse 47%")


def test_a_complete_span_nests_only_where_it_fits():
    trace = TraceBuilder()
    with trace.main.work(5 * MS).span("request") as thread:
        thread.emit("span", 0, "queued", START, thread.now).work(4 * MS)
        thread.emit("span", 0, "disk", thread.now - 3 * MS, thread.now)
    trace.save()
    rows = spans()
    expect(rows["queued"], total_ns=5 * MS, on_cpu_ns=None)
    expect(rows["request > disk"], total_ns=3 * MS)
    expect(rows["request"], self_ns=MS)


def test_overlapping_children_leave_self_time_once():
    trace = TraceBuilder()
    with trace.main.span("request") as thread:
        thread.work(2 * MS).begin("read").work(3 * MS).end("read").work(MS)
        thread.emit("span", 0, "io", START + MS, thread.now).work(4 * MS)
    trace.save()
    expect(spans()["request"], total_ns=10 * MS, self_ns=5 * MS)


def test_threads_that_work_at_once_do_not_hide_an_async_spans_idle_time():
    trace = TraceBuilder()
    trace.main.emit("async_begin", 1, "call")
    for number in (1, 2, 3):
        trace.thread(number).work(US).context(1).work(2 * MS - US).context(0)
    trace.main.wait(6 * MS).emit("async_end", 1, "call")
    trace.save()
    expect(spans()["call"], on_cpu_ns=6 * MS - 3 * US, unattended_ns=4 * MS + US)


def test_a_recursion_is_one_row():
    trace = TraceBuilder()
    for _ in range(3000):
        trace.main.begin("walk").work(US)
    for _ in range(3000):
        trace.main.end("walk")
    trace.save()
    same(list(spans()), ["walk"])
    expect(spans()["walk"], count=3000, total_ns=3 * MS, self_ns=3 * MS, on_cpu_ns=3 * MS)


def test_an_async_span_waits_for_the_counters_of_one_inside():
    trace = TraceBuilder(counters=["cycles"])
    main, worker = trace.main, trace.thread(1)
    main.emit("async_begin", 7, "request").emit("async_begin", 7, "query")
    worker.wait(MS).context(7).work(10 * MS, cycles=1000).wait(5 * MS).context(0)
    main.wait(11 * MS + US).emit("async_end", 7, "query").wait(US).emit("async_end", 7, "request")
    trace.save()
    for row in spans().values():
        expect(row, on_cpu_ns=10 * MS, samples=10, cycles=1000)
    expect(spans()["request"], self_ns=US)


def test_calls_count_whole_if_a_filter_leaves_out_the_one_around_them():
    trace = TraceBuilder()
    with trace.main.span("walk") as thread:
        for _ in range(100):
            thread.work(MS).begin("walk").begin("walk").work(MS).end("walk").end("walk")
    trace.save()
    window = ["--time", "+10ms,+50ms"]
    expect(spans(*window)["walk"], count=40, total_ns=20 * MS, on_cpu_ns=20 * MS)
    expect(as_json("report", "--slow", "walk", *window)["spans"][0], count=20)


def test_a_complete_span_emitted_after_later_ones_leaves_self_time_too():
    for later in (1, 4, 100):
        trace = TraceBuilder()
        with trace.main.span("request") as thread:
            thread.wait(10 * MS)
            for _ in range(later):
                thread.begin("parse").work(2 * MS).end("parse").work(MS)
            thread.emit("span", 0, "queued", START, START + 10 * MS)
            thread.emit("span", 0, "io", thread.now - 2 * MS, thread.now - 500 * US)
        trace.save()
        expect(spans()["request"], self_ns=later * MS - 500 * US)


def test_a_label_groups_a_gauge_that_was_set_before_it():
    trace = TraceBuilder()
    for n in range(4):
        with trace.main.span("request") as thread:
            thread.emit("gauge", n, "depth").work(US).label("customer", "ab"[n % 2])
    trace.save()
    gauges = as_json("report", "--group-by", "customer")["gauges"]
    same({row["group"]: row["max"] for row in gauges}, {"a": 2, "b": 3})


def test_a_complete_span_hides_no_statistic_of_the_others():
    trace = TraceBuilder()
    thread = trace.main.work(MS).emit("span", 0, "io", START, START + US)
    thread.begin("io").work(3 * MS).end("io").emit("span", 0, "io", START, START + US)
    trace.save()
    for view in ([], ["--span", "io"]):
        expect(as_json("report", *view)["spans"][0], count=3, timed=1, on_cpu_ns=3 * MS, samples=3)
    expect(spans()["io"], kind="span")


def test_suggestions_can_be_pasted_into_a_shell():
    trace = TraceBuilder()
    for _ in range(300):
        trace.main.begin("user's cart").label("it's", "x").work(US).end("user's cart")
    trace.save()
    contains(shlex.split(markrec("report").out.split("add --slow")[1]), "user's cart.")
    for option, name in (("--span", "user's cart"), ("--group-by", "it's")):
        same(shlex.split(markrec("report", option, "x", status=1).err.split("one of")[1]), [name])


def test_a_worker_goes_on_for_the_outer_async_span_when_another_ends_the_inner():
    for counters, counts in (([], {}), (["cycles"], {"cycles": 1000})):
        trace = TraceBuilder(counters=counters)
        main, worker = trace.main, trace.thread(1)
        main.emit("async_begin", 7, "request").emit("async_begin", 7, "query")
        worker.wait(MS).context(7).work(20 * MS, **counts).emit("mark", 0, "half")
        worker.work(5 * MS, **counts).context(0)
        main.wait(11 * MS).emit("async_end", 7, "query").wait(20 * MS)
        main.emit("async_end", 7, "request")
        trace.save()
        request, query = spans().values()
        expect(query, on_cpu_ns=10 * MS, **counts)
        expect(request, on_cpu_ns=25 * MS, samples=25, **{name: 2000 for name in counts})


def test_mistakes_are_named():
    shop()
    for words, status, part in (
        (["--span", "reqest"], 1, "try: one of 'db', 'request'"),
        (["--slow", "reqest"], 1, "has no span 'reqest'"),
        (["--group-by", "user"], 1, "or one of 'customer', 'bytes'"),
        (["--event", "cycles"], 1, "try: --event cpu-clock"),
        (["--slow", "db", "--above", "5"], 2, "a time such as 5ms"),
        (["--slow", "db", "--above", "p999"], 2, "p99.9"),
        (["--slow", "--above", "5ms"], 2, "--slow needs a span's name"),
        (["--above", "5ms"], 2, "needs --slow"),
        (["--format", "xml"], 2, "table, csv, json"),
        (["--pid", "x"], 2, "not 'x'"),
        (["--time", "5"], 2, "a comma"),
        (["-i", "missing"], 1, "cannot read missing"),
    ):
        done = markrec("report", *words, status=status)
        contains(done.err, part)
        same(done.out, "")


run_tests()
