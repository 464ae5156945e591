#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""markrec show: which instance it chooses, and that instance's spans, markers and samples."""

import json
import shlex

from trace_builder import MS, PID, START, US, TraceBuilder
from tap import BUILD, as_csv, as_json, contains, expect, markrec, run, run_tests, same


def outline(*words):
    steps = as_json("show", *words)["steps"]
    return ["  " * step["depth"] + step["summary"] for step in steps]


def chosen(*words):
    return as_json("show", *words)["instance"][0]


def notes(*words):
    return " ".join(as_json("show", *words)["notes"])


def suggested(*words):
    """The instances that a report's commands lead to, as a shell would run them."""
    lines = [line for line in markrec(*words).out.splitlines() if line.startswith("try: ")]
    outputs = [markrec("show", "--format=json", *shlex.split(line)[3:]).out for line in lines]
    return [json.loads(out)["instance"][0] for out in outputs]


def shop():
    trace = TraceBuilder(counters=["page-faults"], stacks=True)
    thread = trace.main
    for n in (1, 10, 2):
        with thread.span("request", n):
            thread.label("customer", "acme").work(n * MS, "parse", page_faults=n)
            with thread.span("db", 4):
                thread.mark("query", 9).begin("row").work(3 * MS, "scan", "serve").work(MS, "copy")
                thread.end("row").work(MS, "sort")
            thread.emit("gauge", -5, "depth").work(15 * MS, "reply").label("bytes", 70)
        thread.mark("between").work(MS, "idle")
    trace.thread(1).begin("other").mark("elsewhere").work(90 * MS, "bystander").end("other")
    trace.save()


def test_the_slowest_instance_in_time_order():
    shop()
    same(
        outline("request"),
        [
            "request 10",
            "  label customer=acme",
            "  ran parse (10 samples)",
            "  db 4",
            "    mark query 9",
            "    row",
            "      ran scan 75%, copy 25% (4 samples)",
            "    ran sort (1 sample)",
            "  gauge depth -5",
            "  ran reply (15 samples)",
            "  label bytes=70",
        ],
    )
    shown = as_json("show", "request")
    instance = shown["instance"][0]
    expect(instance, value="10", duration_ns=30 * MS, self_ns=25 * MS, samples=30, matches=3)
    expect(instance, comm="built", labels="customer=acme bytes=70", **{"page-faults": 10})
    expect(shown["steps"][3], step="span", name="db", offset_ns=10 * MS, duration_ns=5 * MS)
    expect(shown["functions"][0], function="reply", share=0.5)
    same(shown["left_out"], [])
    contains(shown["notes"], "This is the slowest of 3 instances.")
    rows = [row for row in as_csv("show", "request") if row["table"] == "steps"]
    same([row["summary"] for row in rows], [step["summary"] for step in shown["steps"]])


def test_the_bars_share_an_axis():
    shop()
    out = markrec("show", "request").out
    contains(out, f"|{'=' * 30}|  request 10\n")
    contains(out, f"|{' ' * 10}{'=' * 5}{' ' * 15}|    db 4\n")
    contains(out, f"|{' ' * 29}*|    label bytes=70\n")


def test_a_value_a_start_and_the_filters_choose():
    shop()
    expect(chosen("request", 2), value="2", matches=1)
    expect(chosen("request", "0xa"), value="10")
    assert "slowest" not in notes("request", 2)
    contains(notes("db", 4), "3 instances have the value 4. This is the slowest of them.")
    expect(chosen("db", "--start", "1.032"), start_ns=START + 32 * MS, parent="request")
    expect(chosen("db", "--start", "1.032000000"), matches=1)
    expect(chosen("request", "--time", "+40ms,"), value="2")
    # The filter chooses the instance, and hides nothing inside it.
    same(outline("request", "--time", ",+1ms", "--tid", PID), outline("request", 1))


def test_mistakes_say_what_there_is():
    shop()
    for words, status, part in (
        (["reqest"], 1, "try: one of 'row', 'db', 'request'"),
        (["request", 3], 1, "it has 3, with values from 1 to 10"),
        (["request", 3], 1, "one of the slowest: 10, 2, 1"),
        (["request", "--tid", PID + 1], 1, "that passes the filters"),
        (["request", "--start", "1.5"], 1, "that began at 1.500000000"),
        (["request", "--start", "soon"], 2, "not 'soon'"),
        (["request", "slow"], 2, "not 'slow'"),
        (["request", 2**64], 2, "64 bits"),
        (["request", 1, 2], 2, "takes no argument '2'"),
        ([], 2, "needs a span's name"),
    ):
        done = markrec("show", *words, status=status)
        contains(done.err, part)
        same(done.out, "")


def test_a_recursive_call_is_shown_alone_or_inside_its_caller():
    trace = TraceBuilder()
    trace.main.begin("f", 1).mark("a").begin("f", 2).mark("b").end("f").mark("c").end("f")
    trace.save()
    same(outline("f", 1), ["f 1", "  mark a", "  f 2", "    mark b", "  mark c"])
    same(outline("f", 2), ["f 2", "  mark b"])


def test_an_async_span_follows_its_workers():
    trace = TraceBuilder(switches=False)
    main, worker = trace.main, trace.thread(1)
    main.emit("async_begin", 7, "job").emit("async_begin", 8, "job").context(7).work(MS, "accept")
    main.emit("async_begin", 7, "query").work(MS, "send").context(8).work(3 * MS, "stranger")
    worker.wait(2 * MS).context(7).begin("decode").work(2 * MS, "inflate").end("decode")
    worker.emit("async_end", 7, "query").label("rows", 3).emit("async_end", 7, "job")
    main.emit("async_end", 8, "job")
    trace.save()
    same(
        outline("job", 7),
        [
            "job 7",
            "  context 7",
            "  ran accept (1 sample)",
            "  query 7",
            "    ran send (1 sample)",
            "    context 7",
            "    decode",
            "      ran inflate (2 samples)",
            "  label rows=3",
        ],
    )
    contains(markrec("show", "job", 7).out, f"{PID + 1}      decode\n")


def test_a_complete_span_may_begin_before_the_instance():
    trace = TraceBuilder(switches=False)
    with trace.main.wait(10 * MS).span("request") as thread:
        thread.emit("span", 3, "queue", START, thread.now).wait(MS)
    trace.save()
    expect(as_json("show", "request")["steps"][1], name="queue", kind="told", offset_ns=-10 * MS)
    contains(markrec("show", "request").out, f"<={' ' * 29}|    queue 3")
    expect(chosen("queue"), duration_ns=10 * MS, on_cpu_ns=None, samples=None)


def test_a_phase_has_the_samples_of_threads_without_one():
    trace = TraceBuilder(switches=False)
    trace.main.mark("load").label("file", "x").wait(3 * MS).mark("solve").work(MS, "solver")
    trace.thread(1).work(2 * MS, "reader")
    trace.save()
    same(outline("load"), ["load", "  label file=x", "  ran reader (2 samples)"])


def test_incomplete_instances():
    trace = TraceBuilder()
    thread = trace.main.begin("request", 1).begin("db").work(MS).end("gone").end("request")
    thread.begin("request", 2).work(5 * MS, "hang")
    trace.save()
    steps = ["request 1", "  db (unended)", "    ran work (1 sample)", "    gone (stray)"]
    same(outline("request"), steps)
    contains(notes("request"), "passed over: 1, of which one was open for 5.00 ms")
    expect(chosen("request", 2), status="open", duration_ns=None)
    same(outline("request", 2), ["request 2 (open)", "  ran hang (5 samples)"])
    contains(notes("request", 2), "had not ended when its thread or the recording did")
    same(outline("gone"), ["gone (stray)"])


def test_a_tail_sampled_recording():
    trace = TraceBuilder()
    for n in range(3):
        with trace.main.span("request", n) as thread:
            thread.begin("db", n).mark("query").work(US + (n == 1) * 2 * MS).end("db")
    trace.save("full.data")
    run(f"{BUILD}/tests/apps/keep_slow", "full.data", "perf.data", "db", MS)
    same(outline("db"), outline("db", "-i", "full.data"))
    contains(notes("db"), "tail-sampled")
    contains(markrec("show", "db", 2, status=1).err, "tail-sampled")


def test_what_is_left_out_is_counted():
    trace = TraceBuilder(period=10 * US)
    with trace.main.span("request") as thread:
        for n in range(5000):
            thread.mark("next", n).begin("row", n).work(US * (100 if n == 4000 else 1)).end("row")
        for n in range(30):
            thread.begin(f"odd {n}").work(10).end(f"odd {n}")
    trace.save()
    shown = as_json("show", "request", "--top", 3)
    rows = [(step["name"], step["value"]) for step in shown["steps"] if step["step"] == "span"]
    same(rows, [("request", "0"), ("row", "0"), ("row", "1"), ("row", "4000")])
    left_out = shown["left_out"]
    expect(left_out[0], step="span", name="row", count=4997, total_ns=4997 * US)
    expect(left_out[10], step="span", name=None, count=21, total_ns=210)
    expect(left_out[-1], step="marker", count=4997)
    runs = [row["samples"] for row in shown["steps"] + left_out if row["step"] == "run"]
    same(sum(runs), shown["instance"][0]["samples"])
    assert len(markrec("show", "request").out.splitlines()) < 200


def test_a_report_leads_to_its_slowest_instance():
    for name in ("request", "it's $HOME", "-x", "a\x1b\\\nb", "x" * 150 + " y"):
        trace = TraceBuilder()
        trace.main.begin(name, 5).work(MS).end(name).begin(name, 6).work(2 * MS).end(name)
        trace.save("my file")
        (instance,) = suggested("report", "-i", "my file", f"--span={name}")
        expect(instance, name=name, value="6")
    shop()
    contains(markrec("report", "--span", "request").out, "\ntry: markrec show request 10\n")
    (instance,) = suggested("report", "--span", "db", "--time", "+40ms,")
    expect(instance, start_ns=START + 55 * MS)


def test_each_cause_leads_to_its_example_even_if_values_repeat():
    for repeats in (False, True):
        trace = TraceBuilder()
        for n in range(400):
            with trace.main.span("request", 0 if repeats else n) as thread:
                thread.work(100 * US)
                if n % 40 == 10:
                    thread.work(20 * MS + n * US, "reload")
                if n % 40 == 30:
                    thread.wait(10 * MS + n * US)
        trace.save()
        report = ["report", "--slow", "request", "--above", "5ms"]
        same([each["duration_ns"] // US for each in suggested(*report)], [20_470, 10_490])
        command = as_json(*report)["causes"][1]["command"]
        same(command == "markrec show request 390", not repeats)


run_tests()
