#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The library under ThreadSanitizer. reports_test.py finds the races."""

import re

from tap import BUILD, contains, markrec, run_tests, same


def record(*options):
    done = markrec("--transport=ring", "-e", "cpu-clock", *options, "--", f"{BUILD}/tsan/threads")
    same(re.search(r"markers: .* (\d+) emitted", done.err)[1], done.out.strip())
    return done.err


def test_threads_that_come_and_go_and_fork():
    contains(record(), " 0 lost, ")


def test_with_rings_that_are_full():
    record("--ring-size=32K")


def test_with_a_gate_for_each_thread():
    contains(record("--only-in=request"), "; it ran for ")


def test_with_a_gate_for_the_whole_recording():
    contains(record("--start-on=start", "--stop-on=stop"), "; it ran for ")


run_tests()
