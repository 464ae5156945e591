#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A program's text stays text in every view and format, and a damaged file crashes none."""

import json
import pathlib
import random
import re

from trace_builder import MS, TraceBuilder
from tap import as_csv, as_json, markrec, run_tests, same

# What the program wrote, and then what JSON and CSV must give back.
TEXTS = (
    ('a "b", c;d', 'a "b", c;d', 'a "b", c;d'),
    ("one\ntwo\\n", "one\ntwo\\n", "one\ntwo\\n"),
    ("=1+1", "=1+1", "'=1+1"),
    (" @SUM(A1)", " @SUM(A1)", "' @SUM(A1)"),
    ("-2+3", "-2+3", "'-2+3"),
    (b"caf\xe9 \xc3", "caf\\xe9 \\xc3", "caf\\xe9 \\xc3"),
    ("\x1b[2J\r\x7f\x9b\u202e", "\x1b[2J\r\x7f\x9b\u202e", r"\x1b[2J\r\x7f\xc2\x9b\xe2\x80\xae"),
    ("日本語 %s%n", "日本語 %s%n", "日本語 %s%n"),
)
STEERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def save_trace(text):
    trace = TraceBuilder(stacks=True, counters=["page-faults"])
    thread = trace.main
    for n in range(1, 41):
        with thread.span(text, n):
            thread.label(text, text).mark(text).emit("gauge", n, text).work(n * MS).wait(MS)
        thread.emit("async_begin", n, "a").context(n).work(MS).emit("async_end", n, "a")
    trace.save()


def views(name):
    for options in ([], ["--span", name], ["--slow", name, "--above=p75"], ["--instances"]):
        yield ["report", *options]
    yield ["report", "--group-by", name]
    yield ["show", name] if name[0] != "-" else ["show", "a"]
    yield ["diff", "perf.data", "perf.data"]


def test_names_and_labels_come_back_whole():
    for text, in_json, in_csv in TEXTS:
        save_trace(text)
        row = as_json("report", "--instances")["instances"][0]
        same((row["name"], row[in_json]), (in_json, in_json))
        row = as_csv("report", "--instances")[0]
        same((row["name"], row[in_csv]), (in_csv, in_csv))


def test_no_view_steers_a_terminal_or_starts_a_formula():
    for text, in_json, _ in TEXTS:
        save_trace(text)
        name = text.decode(errors="surrogateescape") if isinstance(text, bytes) else text
        for view in views(name):
            for form in ("table", "csv", "json"):
                done = markrec(*view, "--format", form)
                assert not STEERS.search(done.out + done.err), (view, form)
                assert form != "table" or "\ntwo" not in done.out
            for cell in (cell for row in as_csv(*view) for cell in row.values()):
                assert not re.match(r"\s*([=+@]|-.*\+)", cell), (view, cell)
            as_json(*view)
        for form in ("firefox", "chrome"):
            out = markrec("export", "--format", form).out
            assert not STEERS.search(out) and json.dumps(in_json) in json.dumps(json.loads(out))
        for line in markrec("export", "--format=folded").out.splitlines():
            assert re.fullmatch(r"[^;]+;work \d+", line) and not STEERS.search(line), line


def test_no_damage_crashes_a_reader():
    save_trace("request")
    file = pathlib.Path("perf.data")
    whole, statuses = file.read_bytes(), set()
    commands = [
        *views("request"),
        *(["export", "--format", f] for f in ("firefox", "chrome", "folded")),
        ["export", "--format=pprof", "-o", "/dev/null"],
    ]
    for seed in range(60):
        chance, damaged = random.Random(seed), bytearray(whole)
        for _ in range(1 << seed % 8):
            damaged[chance.randrange(104, len(whole))] = chance.choice(
                (0, 1, 255, chance.randrange(256))
            )
        file.write_bytes(damaged)
        for command in commands:
            status = markrec(*command, status=None, timeout=60).returncode
            assert status in (0, 1), (seed, command, status)
            statuses.add(status)
    same(statuses, {0, 1})


run_tests()
