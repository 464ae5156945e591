#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""This program runs last, and finds the sanitizer reports of every process that the tests ran."""

import pathlib

from tap import BUILD, contains, run, run_tests

REPORTS = pathlib.Path(BUILD, "reports")


def test_no_process_had_a_report():
    files = sorted(REPORTS.iterdir())
    assert not files, f"{len(files)} in {REPORTS}:\n{files[0].read_text(errors='replace')[:5000]}"


def test_a_fault_in_a_silent_child_leaves_one():
    for program, fault, words in (
        ("canary", "overflow", "heap-buffer-overflow"),
        ("canary", "undefined", "signed integer overflow"),
        ("canary", "leak", "detected memory leaks"),
        ("tsan/canary", "race", "data race"),
    ):
        run(f"{BUILD}/{program}", fault, env={})
        (report,) = REPORTS.glob("report.canary.*")
        text = report.read_text()
        report.unlink()
        contains(text, words)


run_tests()
