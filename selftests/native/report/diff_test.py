#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""markrec diff, on runs whose noise is known."""

import math
import pathlib
import random
import statistics
import struct

from trace_builder import MS, US, TraceBuilder
from tap import as_csv, as_json, contains, expect, markrec, run_tests, same


def save(path, ns, name="request", instructions=1000):
    trace = TraceBuilder(counters=["instructions"])
    for _ in range(5):
        trace.main.begin(name).work(round(ns), instructions=instructions).end(name)
    trace.save(path)
    return path


def runs(side, times, **options):
    return [save(f"{side}{n}", ns, **options) for n, ns in enumerate(times)]


def changes(*words, **options):
    return {row["metric"]: row for row in as_json("diff", *words, **options)["changes"]}


STEADY = [1000 * US, 1010 * US, 990 * US, 1005 * US, 995 * US]


def test_the_interval_is_students():
    new = [ns * 1.5 for ns in STEADY]
    row = changes(*runs("old", STEADY), "--vs", *runs("new", new, instructions=1100))
    # Equal variances and five runs a side give 8 degrees of freedom, for which t is 2.306.
    reach = 2.306 * statistics.stdev(map(math.log, STEADY)) * math.sqrt(2 / 5)
    for key, wanted in (("change", 0), ("change_low", -reach), ("change_high", reach)):
        assert math.isclose(math.log1p(row["p50"][key]), math.log(1.5) + wanted, abs_tol=1e-5)
    expect(row["p50"], finding="higher", old_runs=5, new_runs=5)
    expect(row["instructions"], old=1000, new=1100, finding="higher")
    expect(row["count"], change=0, finding="within noise")


def test_the_interval_is_students_with_odd_degrees_of_freedom():
    # Where only one side varies, its runs less one are the degrees.
    for count, t in ((2, 12.706), (4, 3.182)):
        row = changes(*runs("old", [MS] * 3), "--vs", *runs("new", STEADY[:count]))["p50"]
        error = statistics.stdev(map(math.log, STEADY[:count])) / math.sqrt(count)
        reach = math.log1p(row["change_high"]) - math.log1p(row["change"])
        assert math.isclose(reach / error, t, rel_tol=1e-3)


def test_each_outcome_has_its_status():
    old = runs("old", STEADY)
    for times, status, verdict in (
        (STEADY, 0, "passed"),
        ([ns / 2 for ns in STEADY], 0, "passed"),
        ([ns * 1.2 for ns in STEADY], 3, "regressed"),
        ([ns * 1.05 for ns in STEADY], 4, "inconclusive"),
        ([500 * US, 2 * MS, MS], 4, "inconclusive"),
    ):
        words = [*old, "--vs", *runs("new", times), "--fail-above", "p50=5%"]
        same(as_json("diff", *words, status=status)["verdict"], verdict)
    markrec("diff", *old, "--vs", "missing", "--fail-above", "p50=5%", status=1)


def test_one_file_a_side_cannot_know_the_noise():
    files = [save("old", MS), save("new", 2 * MS)]
    contains(markrec("diff", *files).out, "run-to-run noise is unknown")
    expect(as_csv("diff", *files)[1], metric="p50", change="1", finding="noise unknown")
    markrec("diff", *files, "--fail-above=p50=5%", status=4)


def test_limits_can_name_a_span_and_a_counter():
    files = runs("old", STEADY, name="db:get") + ["--vs"]
    files += runs("new", STEADY, name="db:get", instructions=1020)
    for limits, status in (
        ("instructions=1%", 3),
        ("p50=5%, instructions = 2.5 %", 0),
        ("instructions=1%,db:get:instructions=3%", 0),
        ("db:get:P99=10%", 0),
        ("other:p50=5%", 1),
        ("p55=5%", 1),
        ("p50=5%,P50=9%", 2),
        ("p50=5", 2),
        ("p50", 2),
    ):
        same(
            (limits, markrec("diff", *files, "--fail-above", limits, status=None).returncode),
            (limits, status),
        )


def test_sides_that_were_not_recorded_in_turns_get_a_note_and_the_same_status():
    def run_at(second, has_rebooted):
        trace = TraceBuilder()
        trace.main.now += 0 if has_rebooted else second * 1000 * MS
        trace.main.begin("request").work(MS).end("request")
        recording = trace.recording()
        if has_rebooted:
            recording.features[29] = struct.pack("<IIQQ", 1, 1, (10**9 + second) * 1000 * MS, 0)
        pathlib.Path(f"run{second}").write_bytes(recording.plain())
        return f"run{second}"

    for old, new, is_noted in (
        ((1, 2, 3), (4, 5, 6), True),
        ((6, 4, 5), (1, 2, 3), True),
        ((1, 3, 5), (2, 4, 6), False),
        ((1, 4), (2, 3), False),
    ):
        for has_rebooted in (False, True):
            olds, news = ([run_at(second, has_rebooted) for second in side] for side in (old, new))
            notes = as_json("diff", *olds, "--vs", *news, "--fail-above", "p50=5%")["notes"]
            same("not recorded in turns" in " ".join(notes), is_noted)


def test_a_span_that_has_gone_is_no_pass():
    files = [*runs("old", STEADY), "--vs", *runs("new", STEADY, name="renamed")]
    report = as_json("diff", *files, "--fail-above", "p50=5%", status=4)
    same({row["finding"] for row in report["changes"]}, {"only in old", "only in new"})


def test_a_span_that_hangs_or_has_no_baseline_is_no_pass():
    old, new = runs("old", STEADY), runs("new", STEADY)
    limit = ["--fail-above", "p50=5%"]
    markrec("diff", *old, "--vs", *new, *limit)
    for whole in (0, 5):
        trace = TraceBuilder()
        for _ in range(whole):
            trace.main.begin("request").work(MS).end("request")
        trace.main.begin("request").work(100 * MS)
        trace.save(new[0])
        contains(markrec("diff", *old, "--vs", *new, *limit, status=4).out, "never ended")
    for file in old:
        TraceBuilder().save(file)
    markrec("diff", *old, "--vs", *new[1:], *limit, status=4)


def test_the_sides_must_be_clear():
    files = runs("old", STEADY[:3])
    contains(markrec("diff", *files, status=2).err, "--vs")
    contains(markrec("diff", files[0], files[0], "--vs", files[1], status=2).err, "twice")


def test_identical_runs_seldom_raise_an_alarm():
    chance = random.Random(1)
    files = runs("run", [MS * chance.lognormvariate(0, 0.1) for _ in range(200)])
    statuses = []
    for _ in range(200):
        drawn = chance.sample(files, 10)
        words = [*drawn[:5], "--vs", *drawn[5:], "--fail-above", "p50=0%"]
        statuses.append(markrec("diff", *words, status=None).returncode)
    # With a limit of 0, one comparison in 40 should raise a false alarm.
    assert 1 <= statuses.count(3) <= 12, statuses.count(3)
    assert set(statuses) <= {0, 3, 4}


def test_a_spans_metrics_stay_together_if_only_a_later_file_has_a_counter():
    for path, counters in (("old", []), ("new", ["cycles"])):
        trace = TraceBuilder(counters=counters)
        trace.main.begin("b").work(2 * MS).end("b").begin("a").work(MS).end("a")
        trace.save(path)
    rows = as_json("diff", "old", "new")["changes"]
    same([row["name"] for row in rows], ["b"] * 7 + ["a"] * 7)
    same([row["metric"] for row in rows[:7]], "count p50 p90 p99 mean on-cpu cycles".split())


run_tests()
