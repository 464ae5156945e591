#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The Chrome export, as Perfetto's own trace processor imports it."""

import collections
import json

import perfetto
import waits
from trace_builder import MS, PID, START, US, TraceBuilder
from tap import markrec, run_tests, same

SLICES = f"""(SELECT s.*, (s.ts - {START}) / {US} AS at, s.dur / {US} AS us, t.name AS thread, tid
    FROM slice s JOIN thread_track k ON s.track_id = k.id JOIN thread t USING (utid))"""
ARROWS = f"""SELECT a.thread, p.name, a.at, b.thread, b.at FROM flow
    JOIN {SLICES} a ON slice_out = a.id JOIN {SLICES} b ON slice_in = b.id
    LEFT JOIN slice p ON a.parent_id = p.id ORDER BY a.at"""
COMPLAINTS = "SELECT name, value FROM stats WHERE value AND severity != 'info'"


def ask(options, *statements):
    trace = markrec("export", "--format=chrome", *options).stdout
    complaints, *tables = perfetto.query(trace, COMPLAINTS, *statements)
    same(complaints, [])
    return tables


def test_spans_states_arrows_samples_and_counters():
    waits.save_handover()
    spans, states, arrows, samples, counters = ask(
        [],
        f"""SELECT tid, name, depth, at, us, EXTRACT_ARG(arg_set_id, 'args.labels.customer')
            FROM {SLICES} WHERE category = 'span' ORDER BY tid, at""",
        f"""SELECT name, depth, at, us FROM {SLICES}
            WHERE category = 'state' AND thread = 'built ({PID}) state' ORDER BY at""",
        ARROWS,
        f"""SELECT thread, EXTRACT_ARG(arg_set_id, 'args.detail'), COUNT(*) FROM {SLICES}
            WHERE category = 'sample' GROUP BY 1, 2""",
        "SELECT name, ts, value FROM counter JOIN counter_track k ON track_id = k.id",
    )
    same(
        spans,
        [
            (PID, "request", 0, 0, 11600, "acme"),
            (PID, "db", 1, 1000, 4500, None),
            (PID + 1, "backup", 0, 0, 10500, None),
        ],
    )
    same(
        states,
        [
            ("running", 0, 0, 2000),
            ("blocked in lock <- serve", 0, 2000, 3000),
            ("runnable", 0, 5000, 500),
            ("running", 0, 5500, 1000),
            ("preempted", 0, 6500, 2000),
            ("running", 0, 8500, 1000),
            ("blocked in sleep", 0, 9500, 1000),
            ("runnable", 0, 10500, 100),
            ("running", 0, 10600, 1000),
        ],
    )
    same(arrows, [("holder", "backup", 5000, "built", 5500)])
    server, holder = f"built ({PID}) state", f"holder ({PID + 1}) state"
    same(
        samples,
        [
            (server, "parse <- serve", 1),
            (server, "query <- serve", 1),
            (server, "reply <- serve", 3),
            (holder, "write", 5),
            (holder, "write <- main", 5),
        ],
    )
    same(counters, [("depth value", START, 3)])


def test_the_arrows_of_a_slow_instance_lead_along_its_convoy():
    waits.Scene().play(waits.convoy, requests=60)
    arrows, spans = ask(
        ["--above=5ms", "--span=request"],
        ARROWS,
        "SELECT name FROM slice WHERE category = 'span' ORDER BY ts",
    )
    same(
        [(arrow[0], arrow[3], arrow[4] - arrow[2]) for arrow in arrows],
        [("flusher", "reader", 5), ("reader", "writer", 5), ("writer", "built", 5)],
    )
    same(sorted(spans), [("flush",), ("request",)])


def test_nothing_is_dropped_or_misnested_after_a_month_of_uptime():
    """Perfetto reads microseconds as floating point, and a state must not slip into the last."""
    trace = TraceBuilder(period=50 * US, wakeups=True)
    server, other = trace.main, trace.thread(1)
    server.now = 30 * 86400_000 * MS
    for number in range(1, 1000):
        with server.work(7).span("request", number):
            server.emit("async_begin", number, "call").work(30 * US + number * 37 % 1009)
            other.now = server.now + 21 * US + number
            other.wake(server)
            server.wait(other.now - server.now + number % 3).work(3)
            server.emit("async_end", number, "call").work(1)
    trace.save()
    events = json.loads(markrec("export", "--format=chrome").out)["traceEvents"]
    written = collections.Counter(e["cat"] for e in events if e["ph"] in "Xib")
    counts, nested, arrows = ask(
        [],
        "SELECT category, COUNT(*) FROM slice GROUP BY 1",
        "SELECT COUNT(*) FROM slice WHERE category IN ('state', 'span') AND depth",
        "SELECT COUNT(*) FROM flow",
    )
    same((dict(counts), nested, arrows), (dict(written), [(0,)], [(999,)]))


run_tests()
