#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--group-by with several keys."""

from trace_builder import MS, TraceBuilder
from tap import as_json, contains, markrec, run_tests, same

BOTH = ("--group-by", "a", "--group-by", "b")


def labelled(*sets):
    trace = TraceBuilder()
    for n, labels in enumerate(sets):
        with trace.main.span("request", n % 2) as thread:
            for key, text in labels.items():
                thread.work(MS).label(key, text)
    trace.save()


def groups(*options, name="request"):
    rows = as_json("report", *options)["spans"]
    return {row["group"]: row["count"] for row in rows if row["name"] == name}


def test_every_key_splits():
    labelled({"a": 1, "b": "x"}, {"b": "x", "a": 1}, {"a": 2, "b": "x"}, {"b": "y"}, {"c": 1})
    wanted = {"a=1 b=x": 2, "a=2 b=x": 1, "b=y": 1, None: 1}
    for view in ([], ["--span", "request"]):
        same(groups(*view, *BOTH), wanted)
    same(groups("--group-by", "a,b"), wanted)
    same(groups("--group-by", "a, b", "--group-by", "a"), wanted)
    contains(markrec("report", *BOTH).out, "request [a=1 b=x] ")
    contains(groups("--group-by", "b,value"), "b=x value=1")
    contains(markrec("report", "--group-by", "a,d", status=1).err, "has no label 'd'")
    compared = markrec("diff", *BOTH, "perf.data", "--vs", "perf.data", status=None)
    contains(compared.out, "request [a=2 b=x]")


def test_one_key_is_not_named_in_the_group():
    labelled({"a": 1, "b": 2, "a,b": 3})
    same(groups("--group-by", "a", "--group-by", "a"), {"1": 1})
    same(groups("--group-by", "a,b"), {"3": 1})


def test_different_labels_never_share_a_group():
    labelled({"a": "1 b=2"}, {"a": "1", "b": "2"}, {"a": '"1', "b": '2"'})
    same(set(groups(*BOTH)), {'a="1 b=2"', "a=1 b=2", 'a="""1" b="2"""'})


def test_each_key_is_inherited_by_itself_even_if_it_comes_last():
    trace = TraceBuilder()
    with trace.main.span("request") as thread:
        thread.label("a", "first").label("b", "outer")
        with thread.span("db"):
            thread.begin("row").work(MS).end("row").label("b", "inner")
        thread.begin("leaf").label("b", "own").end("leaf").label("a", "last")
    trace.save()
    for name, b in (("request", "outer"), ("db", "inner"), ("row", "inner"), ("leaf", "own")):
        same(groups(*BOTH, name=name), {f"a=last b={b}": 1})


run_tests()
