#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The data in a page of --format html. deep/browser has the tests of what it draws."""

import collections
import os
import pathlib
import pty
import random
import subprocess

from page import MARKUP, Parts, data_of, named_by, page, runs, two_causes
from tap import BUILD, as_json, contains, expect, markrec, run_tests, same
from trace_builder import MS, START, US, TraceBuilder

SLOW = ("report", "--slow", "request", "--above", "5ms")
SEEDS = int(os.getenv("SEEDS", 5))


def same_tables(section, report):
    tables = report.keys() - {"version", "notes", "span_functions"}
    assert tables
    for key in tables:
        same(section.get(key, []), report[key])


def frames(section):
    """The two times of each frame, by its path."""
    path, found = [], {}
    for frame in section["frames"]:
        path[frame["depth"] :] = [frame["name"] or frame["kind"]]
        found[";".join(path)] = (frame["before_ns"], frame["after_ns"])
    return found


def series_counts(plot):
    counts = collections.Counter()
    for each in plot["bins"]:
        counts[each["series"]] += each["count"]
    return counts


def test_the_tables_are_those_of_json():
    report = two_causes()
    same_tables(page(*SLOW).one("tail"), report)
    whole = page("report", "--above", "5ms")
    same_tables(whole, as_json("report"))
    same_tables(whole.one("tail"), report)
    same_tables(page("show", "request", "21"), as_json("show", "request", "21"))


def test_a_flame_graph_has_the_extra_time_of_its_own_cause():
    two_causes()
    working, waiting = map(frames, page(*SLOW).one("plot").all("cause"))
    same(working["on_cpu"], (400 * US, 20400 * US))
    same(working["on_cpu;serve;reload"], (0, 20 * MS))
    same([path for path in working if not path.startswith("on_cpu")], [])

    same(waiting["off_cpu;blocked;serve;__lll_lock_wait"], (0, 19900 * US))
    same(waiting["waited_for;compactor"], (0, 19900 * US))
    same(waiting["waited_for;compactor;start_thread;compact;merge_tables"], (0, 20 * MS))
    same([path for path in waiting if "reload" in path or "crunch" in path], [])


def test_the_waterfalls_are_those_of_show():
    two_causes()
    plot = page(*SLOW).one("plot")
    same(plot.one("typical")["instance"][0]["duration_ns"], 400 * US)
    for cause, remainder in zip(plot.all("cause"), (21, 1), strict=True):
        examples = [cause.one(name) for name in ("middle", "slowest", "quickest")]
        values = [example["instance"][0]["value"] for example in examples]
        same(len(set(values)), 3)
        for example, value in zip(examples, values):
            same(int(value) % 40, remainder)
            shown = as_json("show", "request", value)
            same(example["instance"], shown["instance"])
            # Only JSON has so minor a step.
            same(example["steps"], [step for step in shown["steps"] if step["kind"] != "runqueue"])


def test_each_instance_is_in_the_cell_of_its_time_and_duration():
    for seed in range(SEEDS):
        chance, trace = random.Random(seed), TraceBuilder()
        limit, built = chance.randrange(MS, 9 * MS), []
        for number in range(400):
            duration = chance.choice([limit, limit + 1, int(10 ** chance.uniform(0, 7.5))])
            built.append((trace.main.wait(chance.randrange(1, MS)).now - START, duration))
            with trace.main.span("request", number) as thread:
                thread.wait(duration)
        trace.save()

        report = page("report", "--slow", "request", "--above", f"{limit}ns")
        (axis,), bins = report["axis"], report.one("plot")["bins"]
        wanted, drawn = collections.Counter(), collections.Counter()
        for start, duration in built:
            # An edge is a real number, so a duration of just that length may be on either side.
            (low,) = {b["low_ns"] for b in bins if b["low_ns"] <= duration + 1e-6 < b["high_ns"]}
            column = (start - axis["offset_ns"]) * axis["columns"] // axis["length_ns"]
            wanted[duration > limit, low, min(column, axis["columns"] - 1)] += 1
        for each in bins:
            counts = [int(count or 0) for count in each["counts"].split(",")]
            same((len(counts), sum(counts)), (axis["columns"], each["count"]))
            for column, count in enumerate(counts):
                drawn[each["series"] > 0, each["low_ns"], column] += count
        same(+drawn, wanted)


def test_slow_instances_are_in_the_series_of_their_cause():
    two_causes()
    same(series_counts(page(*SLOW).one("plot")), {0: 571, 1: 15, 2: 14})


def test_a_gauge_keeps_its_extremes():
    trace = TraceBuilder()
    with trace.main.span("request") as thread:
        for level in 5, -3, 900, 4:
            thread.emit("gauge", level, "queue")
        thread.work(120 * MS).emit("gauge", 1, "queue")
    trace.save()
    same(
        page("report").one("gauge")["levels"],
        [
            {"column": 0, "min": -3, "max": 900, "last": 4},
            {"column": 119, "min": 1, "max": 1, "last": 1},
        ],
    )


def test_without_slow_the_costliest_tails_are_explained():
    trace = TraceBuilder()
    for number in range(1000):
        for name, extra in ("even", 0), ("a", 2), ("b", 50), ("c", 9), ("d", 20):
            with trace.main.span(name, number) as thread:
                thread.work(3 * MS if name == "even" else 50 * US)
                thread.work(extra * MS * (number % 200 == 7), f"rare_{name}")
    trace.save()
    report = page("report")
    same([tail["causes"][0]["name"] for tail in report.all("tail")], ["rare_b", "rare_d", "rare_c"])
    plots = {plot["span"][0]["name"]: series_counts(plot) for plot in report.all("plot")}
    explained = {0: 995, 1: 5}
    same(plots, {"even": {0: 1000}, "a": {0: 1000}} | dict.fromkeys("bcd", explained))


def test_a_tail_is_found_across_a_spans_parents():
    trace = TraceBuilder()
    for number in range(1000):
        is_rare = number % 200 == 7
        with trace.main.span("export" if is_rare else "request") as thread:
            with thread.span("query", number):
                thread.work(20 * MS if is_rare else 50 * US)
    trace.save()
    same_tables(page("report").one("tail"), as_json("report", "--slow", "query"))


def test_groups_have_a_plot_each():
    trace = TraceBuilder()
    for number in range(400):
        with trace.main.span("request", number) as thread:
            thread.label("op", "put" if number % 4 else "get").work(100 * US)
            thread.work(9 * MS * (number % 40 < 2), f"rare_{number % 4}")
    trace.save()
    report = page(*SLOW, "--group-by", "op")
    same_tables(report.one("tail"), as_json(*SLOW, "--group-by", "op"))
    plots = {plot["span"][0]["group"]: plot for plot in report.all("plot")}
    same(series_counts(plots["get"]), {0: 90, 1: 10})
    same(series_counts(plots["put"]), {0: 290, 1: 10})
    assert "on_cpu;rare_1" in frames(plots["put"].one("cause"))
    assert "on_cpu;rare_1" not in frames(plots["get"].one("cause"))


def test_the_size_does_not_follow_the_recording():
    chance, trace = random.Random(1), TraceBuilder(stacks=True, period=100 * US)
    for number in range(6000):
        with trace.main.span(f"span {number % 1500}" if number % 2 else "request") as thread:
            thread.emit("gauge", number, f"gauge {number % 50}")
            stack = [f"function_{chance.randrange(3000)}" for _ in range(6)]
            thread.work(int(10 ** chance.uniform(3, 6.3)), *stack)
    trace.save()
    text = markrec("report", "--format=html", "--above=p50", "--top=1000").out
    assert len(text) < 1_500_000, len(text)
    contains(data_of(text)["notes"], "Only the first 8 gauges are drawn.")


def test_losses_are_placed_in_time():
    trace = TraceBuilder()
    for number in range(120):
        with trace.main.span("request", number) as thread:
            thread.work(MS)
        if number == 60:
            with thread.losing():
                thread.mark("a").mark("b").mark("c")
        if number == 90:
            thread.lose_records(5)
    trace.save()
    report = page("report")
    expect(report.one("recording")["facts"][0], markers=240, lost_markers=3, lost_records=5)
    columns = {loss["column"] for loss in report["losses"]}
    assert columns and columns <= {90, 91}, columns
    same(report["notes"], as_json("report")["notes"])


def test_warnings_on_standard_error_are_caveats_too():
    trace = TraceBuilder()
    with trace.main.map(1 << 40, 4096, "/absent/program").span("request") as thread:
        thread.work(5 * MS, 1 << 40)
    trace.save()
    done = markrec("report", "--format=html")
    (warning,) = [line for line in done.err.splitlines() if "no symbols for /absent/prog" in line]
    contains(data_of(done.out)["notes"], warning)


def test_a_filter_shortens_the_axis():
    two_causes()
    view = (*SLOW, "--time", "1.2,1.6")
    report = page(*view)
    same_tables(report.one("tail"), as_json(*view))
    expect(report["axis"][0], length_ns=400 * MS)
    same(series_counts(report.one("plot")).total(), as_json(*view)["spans"][0]["count"])
    same(report.one("recording")["facts"][0]["is_filtered"], 1)


def test_markup_in_names_stays_data():
    named_by("plain")
    tags = Parts(markrec("report", "--format=html").out).tags
    for text in MARKUP:
        named_by(text)
        written = markrec("report", "--format=html", "--above=5ms").out
        same(Parts(written).tags, tags)
        assert "<" not in Parts(written).texts["data"]
        same(data_of(written).one("tail")["spans"][0]["name"], text)


def test_redaction_is_that_of_pack():
    trace = TraceBuilder()
    for number in range(200):
        with trace.main.span("secret span", number) as thread:
            thread.label("secret_key", f"secret {number % 20}").emit("gauge", 1, "secret gauge")
            thread.mark("secret text").work(9 * MS if number % 20 == 0 else 100 * US)
    trace.save()
    markrec("pack", "--redact", "-o", "packed.data")
    packed = page("report", "--above=5ms", "-i", "packed.data")
    for view in (
        ("report", "--above=5ms"),
        ("report", "--slow", "secret span", "--group-by", "secret_key"),
        ("show", "secret span", "20"),
        ("diff", "perf.data", "--vs", "perf.data"),
    ):
        contains(markrec(*view, "--format=html").out, "secret")
        assert "secret" not in markrec(*view, "--format=html", "--redact").out, view
    redacted = page("report", "--above=5ms", "--redact")
    same(redacted["spans"], packed["spans"])
    same(redacted.one("tail")["evidence"], packed.one("tail")["evidence"])


def test_a_diff_has_both_distributions_and_the_change_in_the_profile():
    view = ("diff", *runs("old", MS), "--vs", *runs("new", 3 * MS))
    report = page(*view)
    same_tables(report, as_json(*view))
    plot = report.one("plot")
    same(series_counts(plot), {0: 150, 1: 150})
    for each, duration in zip(plot["bins"], (3101 * US, 5101 * US), strict=True):
        assert each["low_ns"] <= duration < each["high_ns"]
    same(frames(plot)["on_cpu;main;hash"], (MS, 3 * MS))
    (function,) = plot["function_changes"]
    expect(function, function="hash", state="running", old_ns=MS, new_ns=3 * MS, change_ns=2 * MS)


def test_a_stray_sample_in_each_run_is_within_noise():
    for file in "old0", "old1", "new0", "new1":
        trace = TraceBuilder()
        for number in range(100):
            with trace.main.span("request", number) as thread:
                thread.work(MS, "parse").work(MS * ("new" in file), "hash")
                thread.work(MS * ("new" in file and number == 7), "stray")
        trace.save(file)
    changes = page("diff", "old0", "old1", "--vs", "new0", "new1").one("plot")["function_changes"]
    is_higher = {change["function"]: change["change_low_ns"] > 0 for change in changes}
    same(is_higher, {"hash": True, "stray": False})


def test_unlike_runs_get_no_flame_graph():
    def save(file, **options):
        trace = TraceBuilder(**options)
        with trace.main.span("request") as thread:
            thread.work(4 * MS, "parse", "main")
        trace.save(file)

    save("old.data", switches=False)
    for options in {}, {"switches": True}, {"stacks": True}, {"user_only": True}:
        save("new.data", **{"switches": False} | options)
        report = page("diff", "old.data", "new.data")
        same("frames" in report.one("plot"), not options)
        same("The profiles are not compared" in " ".join(report["notes"]), bool(options))


def test_a_terminal_gets_the_name_of_a_file():
    two_causes()
    wanted = markrec(*SLOW, "--format=html").stdout
    same(markrec(*SLOW, "--format=html", "-o", "page.html").out, "")
    same(pathlib.Path("page.html").read_bytes(), wanted)

    _, terminal = pty.openpty()
    words = [f"{BUILD}/bin/markrec", *SLOW, "--format=html"]
    done = subprocess.run(words, stdout=terminal, stderr=subprocess.PIPE, text=True, check=True)
    contains(done.stderr, "wrote perf.data.html")
    same(pathlib.Path("perf.data.html").read_bytes(), wanted)


def test_a_failure_leaves_files_as_they_were():
    two_causes()
    recording = pathlib.Path("perf.data").read_bytes()
    pathlib.Path("page.html").write_text("earlier")
    markrec("report", "--slow", "absent", "--format=html", "-o", "page.html", status=1)
    same(pathlib.Path("page.html").read_text(), "earlier")
    for view in ("report",), ("show", "request"), ("diff", "perf.data", "--vs", "perf.data"):
        contains(markrec(*view, "--format=html", "-o", "perf.data", status=1).err, "perf.data")
        same(pathlib.Path("perf.data").read_bytes(), recording)
    contains(markrec("report", "--format=html", "-o", "/dev/full", status=1).err, "No space")
    contains(markrec("report", "--format=html", "--instances", status=2).err, "no view for")


run_tests()
