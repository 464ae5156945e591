#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Instances for a database: their host, wall-clock time and cause, and JSON Lines."""

import collections
import datetime
import json
import pathlib
import statistics
import struct

import waits
from tap import BUILD, as_csv, as_json, contains, expect, markrec, run, run_tests, same
from trace_builder import CODE, MS, START, US, TraceBuilder, padded

HOSTNAME, CLOCK_DATA = 3, 29
SLOW = ("--slow", "request", "--above", "5ms")
RELEASED = """name value pid tid start_ns duration_ns samples self_ns on_cpu_ns blocked_ns
    preempted_ns unattended_ns status forked kind parent depth group""".split()


def lines(*words):
    return [json.loads(line) for line in markrec(*words, "--format=jsonl").out.split("\n")[:-1]]


def instances(*options):
    return lines("report", "--instances", *options)


def keys(*options):
    rows = instances(*SLOW, *options)
    return collections.Counter(row["cause_key"] for row in rows if row["latency_class"] == "slow")


def with_origin(trace, wall_ns, version=1):
    """The wall clock reads wall_ns at START."""
    recording = trace.recording()
    recording.features[HOSTNAME] = struct.pack("<I", 64) + padded(b"web-1", 64)
    recording.features[CLOCK_DATA] = struct.pack("<IIQQ", version, 1, wall_ns, START)
    return recording


def server(trouble, count=400, every=20, **options):
    trace = TraceBuilder(stacks=True, **options)
    for n in range(count):
        with trace.main.span("request", n) as thread:
            thread.work(400 * US + n % 7 * US, "parse", "serve")
            trouble(thread, n // every if n % every == 0 else None)
    return trace


def reindex(thread, nth):
    if nth is not None:
        thread.work((8 + nth % 3) * MS, "reindex", "serve")


def test_the_wall_clock_is_exact_in_every_form_of_the_file():
    trace = TraceBuilder()
    for ns in (1, 999_999_998, 1, 86400_000 * MS):
        trace.main.wait(ns).begin("request").end("request")
    midnight = int(datetime.datetime.fromisoformat("2040-02-28T23:59:59+00:00").timestamp())
    recording = with_origin(trace, midnight * 1000 * MS)
    pathlib.Path("plain").write_bytes(recording.plain())
    pathlib.Path("piped").write_bytes(recording.piped())
    pathlib.Path("cut").write_bytes(recording.piped() + b"\x09\0\0")
    markrec("pack", "--redact", "-i", "plain", "-o", "packed")
    markrec("repair", "-i", "cut", "-o", "repaired")
    times = ["28T23:59:59.000000001", "28T23:59:59.999999999", "29T00:00:00.000000000"]
    wanted = [f"2040-02-{time}Z" for time in times] + ["2040-03-01T00:00:00.000000000Z"]
    for file in ("plain", "piped", "packed", "repaired"):
        same([row["wall_time"] for row in instances("-i", file)], wanted)
        same({row["hostname"] for row in as_csv("report", "--instances", "-i", file)}, {"web-1"})


def test_what_the_file_does_not_say_is_empty():
    trace = server(reindex, count=1)
    trace.save()
    expect(instances()[0], hostname=None, wall_time=None)
    pathlib.Path("perf.data").write_bytes(with_origin(trace, 1 << 60, version=2).plain())
    expect(instances()[0], hostname="web-1", wall_time=None)


def test_new_columns_follow_the_released_ones_and_give_way_to_labels():
    labels = ["host", "cause", "hostname", "markrec:hostname", "runqueue_ns", "cause_key"]
    trace = TraceBuilder(counters=["page-faults"], wakeups=True)
    with trace.main.span("request") as thread:
        for key in labels:
            thread.label(key, "mine")
    pathlib.Path("perf.data").write_bytes(with_origin(trace, 1 << 60).plain())
    for options in ((), SLOW):
        (row,) = as_csv("report", "--instances", *options)
        same(list(row)[: len(RELEASED) + 7], [*RELEASED, *labels, "page-faults"])
        same({row[key] for key in labels}, {"mine"})
        same((row["markrec:markrec:hostname"], row["markrec:runqueue_ns"]), ("web-1", "0"))
    contains(markrec("report", "--instances", *SLOW).out, "markrec's is markrec:cause_key.")


def test_each_instance_has_the_cause_that_slow_gives():
    waits.Scene().play(waits.lock_holder, waits.own_work, waits.timer, waits.quota)
    for options in ((), ("--ignore-preemption",), ("--time", "30%,80%"), ("--above", "p92")):
        report, rows = as_json("report", *SLOW, *options), instances(*SLOW, *options)
        (span,) = report["spans"]
        classes = collections.Counter(row["latency_class"] for row in rows)
        same(classes, {"slow": span["slow"], "normal": span["count"] - span["slow"]})
        same({(row["threshold_ns"], row["weight"]) for row in rows}, {(span["threshold_ns"], 1)})
        assert len(report["causes"]) >= 3
        for cause in report["causes"]:
            members = [row for row in rows if row["cause_rank"] == cause["rank"]]
            same(len(members), cause["count"])
            assert abs(statistics.mean(row["extra_ns"] for row in members) - cause["extra_ns"]) <= 1
            contains([row["value"] for row in members], cause["slowest_value"])
            for row in members:
                expect(row, cause_kind=cause["kind"], cause_summary=cause["summary"])
                expect(row, latency_class="slow", culprit_function=cause["culprit_function"])
        for row in rows:
            assert (row["cause_key"] is None) == (row["latency_class"] == "normal"), row
            if row["cause_key"] == "function: reload":
                same(int(row["value"]) % 40, 11)


def test_groups_have_their_own_thresholds_and_incomplete_instances_no_class():
    def trouble(thread, nth):
        thread.label("tier", "ab"[thread.seq // 3 % 2])
        if nth is not None:
            thread.work(9 * MS, "for_" + "ab"[thread.seq // 3 % 2])

    trace = server(trouble, every=21)
    trace.main.begin("request", 999).work(30 * MS)
    trace.save()
    *rows, last = instances("--slow=request", "--above=p95", "--group-by=tier")
    expect(last, status="open", latency_class=None, weight=None, extra_ns=None, cause_key=None)
    found = collections.Counter((row["group"], row["cause_key"]) for row in rows if row["extra_ns"])
    same(found, {("a", "function: for_a"): 10, ("b", "function: for_b"): 10})


def test_without_normal_instances_no_cause_is_claimed():
    server(reindex, count=30).save()
    rows = instances("--slow=request", "--above=1us")
    same({(row["latency_class"], row["cause_key"]) for row in rows}, {("slow", None)})


def test_the_key_of_each_thing_to_wait_for():
    for cause, key in (
        (waits.lock_holder, "thread: compactor (span compaction)"),
        (waits.back_end, "thread: db (span query)"),
        (waits.timer, "wait: [unknown] <- usleep"),
        (waits.preemption, "cpu: hog"),
        (waits.quota, "quota"),
        (waits.steal, "steal"),
        (lambda scene: scene.server.wait(waits.LONG, preempted=True), "preempted"),
    ):
        waits.Scene().play(cause, requests=240)
        same(keys(), {key: 5})


def test_a_key_has_no_number_of_a_thread_and_no_count():
    for name, requests in (("worker-7", 100), ("worker-12", 400)):

        def holder(scene):
            thread = scene.ready(name, pid=True).work(waits.LONG, "merge_tables")
            scene.block(scene.server, thread, *waits.LOCK)

        contains(waits.Scene().play(holder, requests=requests)["causes"][0]["summary"], name)
        same(set(keys()), {"thread: worker-#"})


def test_a_key_has_no_pid_of_a_jit():
    def unnamed(thread, nth):
        thread.work(0 if nth is None else 9 * MS, CODE + (1 << 20))

    server(unnamed).save()
    same(keys(), {"function: [perf-#.map]": 20})


def test_a_labels_key_is_the_same_alone_and_among_other_values():
    for customers in ("a", "abc"):

        def trouble(thread, nth):
            thread.label("customer", "z" if nth is None else customers[nth % len(customers)])
            thread.work(0 if nth is None else 9 * MS, "parse", "serve")

        server(trouble, count=600).save()
        same(keys(), {f"label: customer={each}": 30 // len(customers) for each in customers})
    contains(instances(*SLOW)[0]["cause_summary"], "3 of 4 values")


def test_a_key_has_no_example_of_a_kind_of_label():
    def trouble(thread, nth):
        thread.label("sql", f"{'SELECT' if nth is None else 'DELETE'} {thread.seq}")
        thread.work(0 if nth is None else 9 * MS, "parse", "serve")

    server(trouble).save()
    same(keys(), {"label: sql=DELETE ?": 20})


def test_the_order_of_a_causes_parts_does_not_change_its_key():
    for working, waiting in ((10, 9), (9, 10)):

        def trouble(thread, nth):
            if nth is not None:
                thread.work(working * MS, "checksum", "serve")
                thread.wait(waiting * MS + (nth % 5 - 2) * MS, "fsync", "serve")

        server(trouble).save()
        same(keys(), {"function: checksum + wait: fsync <- serve": 20})


def test_weights_add_up_to_the_run_in_a_tail_sampled_file():
    server(reindex, count=2000).save("full.data")
    run(f"{BUILD}/tests/apps/keep_slow", "-r", "full.data", "perf.data", "request", 5 * MS)
    rows = instances("--slow=request")
    assert len(rows) < 1000
    same(round(sum(row["weight"] for row in rows)), 2000)
    slow = [(row["weight"], row["cause_key"]) for row in rows if row["latency_class"] == "slow"]
    same(slow, [(1, "function: reindex")] * 100)

    # As in a snapshot, the rule has seen more than the file holds.
    whole = pathlib.Path("perf.data").read_bytes()
    pathlib.Path("perf.data").write_bytes(whole.replace(b" slow=100 ", b" slow=900 "))
    same({row["weight"] for row in instances("--slow=request")}, {1, None})
    contains(markrec("report", "--instances", *SLOW, "--format=jsonl").err, "do not add up")


def test_partial_spans_take_no_share_of_the_weights():
    trace = TraceBuilder(stacks=True)
    other = trace.thread(1)
    for n in range(2000):
        with other.span("request", n):
            other.work(400 * US, "parse")
    for n in range(20):
        with trace.main.span("request", n) as thread:
            thread.wait(20 * MS, "fsync")
        trace.main.work(20 * MS)
    trace.save("full.data")
    run(f"{BUILD}/tests/apps/keep_slow", "-r", "full.data", "perf.data", "request", 5 * MS)
    contains(markrec("script").out, "partial")
    same(round(sum(row["weight"] for row in instances("--slow=request"))), 2020)


def test_json_lines_are_the_rows_of_json_and_notes_go_to_standard_error():
    trace = server(reindex)
    with trace.main.losing():
        trace.main.mark("lost")
    trace.main.begin("request", 2**64 - 1).end("request")
    trace.save()
    for view in (
        ("report",),
        ("report", "--span=request"),
        ("report", *SLOW),
        ("show", "request"),
        ("diff", "perf.data", "perf.data"),
        ("report", "--instances"),
    ):
        report = as_json(*view)
        notes, _ = report.pop("notes"), report.pop("version")
        named = [({"table": name} if len(report) > 1 else {}) for name in report]
        wanted = [first | row for first, rows in zip(named, report.values()) for row in rows]
        same(lines(*view), wanted)
        errors = markrec(*view, "--format=jsonl").err
        same(errors, "".join(f"markrec: {note}\n" for note in notes))
    contains(errors, "lost 1 markers")
    same(wanted[-1]["value"], "18446744073709551615")


def test_a_row_of_megabytes_is_one_line():
    trace = TraceBuilder()
    with trace.main.span("request") as thread:
        for key in range(100):
            thread.label(str(key), "\x01" * 3000)
    trace.save()
    same([row["99"] for row in instances()], ["\x01" * 3000])


run_tests()
