#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""An instance that --keep-slow keeps has the same row as in a full recording of the same run."""

import os
import random

from programs import THREADS, generate
from tap import BUILD, as_json, markrec, run, run_tests, same
from trace_builder import PID, US, TraceBuilder

SEEDS = int(os.getenv("SEEDS", 40))


def build(seed, is_broken, loss=0):
    chance = random.Random(seed)
    trace = TraceBuilder(period=50 * US, counters=["instructions"] * (seed % 2))
    threads = [trace.thread(number) for number in range(THREADS)]
    counts = {"instructions": 7} if trace.counters else {}
    for number, action, value, name in generate(seed, 600, is_broken):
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


def check(is_broken, loss=0, **options):
    kinds, left_out = set(), 0
    for seed in range(SEEDS):
        build(seed, is_broken, loss)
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


run_tests()
