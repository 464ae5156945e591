#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""
Recordings from earlier releases still give what they gave, and the library has all its symbols.
The files in compat/ are never made anew: a release adds its own.
"""

import csv
import io
import json
import pathlib

from tap import BUILD, as_json, markrec, run, run_tests, same

DIRECTORY = pathlib.Path(__file__).resolve().parent.parent / "compat"
RECORDINGS = sorted(DIRECTORY.glob("*.data"))
assert RECORDINGS


def test_the_stream_is_the_same():
    """Up to a sample's symbol, which depends on the files that this machine has."""
    for file in RECORDINGS:
        lines = markrec("script", "-i", file).out.splitlines()
        before = file.with_suffix(".script").read_text().splitlines()
        same(len(lines), len(before))
        for line, start in zip(lines, before):
            same(line[: len(start)], start)


def test_each_csv_column_is_the_same():
    for file in RECORDINGS:
        text = markrec("report", "--instances", "--format=csv", "-i", file).out
        rows = list(csv.DictReader(io.StringIO(text)))
        before = list(csv.DictReader(io.StringIO(file.with_suffix(".csv").read_text())))
        same(len(rows), len(before))
        for row, old in zip(rows, before):
            same(list(row.items())[: len(old)], list(old.items()))


def test_each_json_field_is_the_same():
    for file in RECORDINGS:
        report = as_json("report", "-i", file)
        for table, before in json.loads(file.with_suffix(".json").read_text()).items():
            same(
                [{key: row[key] for key in old} for row, old in zip(report[table], before)], before
            )


def test_no_symbol_has_gone_or_changed_its_version():
    exported = run("nm", "-D", "--defined-only", f"{BUILD}/lib/libperfmark.so.1").out.split()
    same(set((DIRECTORY / "symbols").read_text().split()) - set(exported), set())


run_tests()
