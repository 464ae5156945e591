#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--keep-slow and --flight, with far more records than their memory, and none lost."""

import os
import re

from rare_slow import KEEP, RARE_SLOW, RECORD, injected_ids, instances, snapshots, with_rare_work
from tap import BUILD, as_json, contains, expect, markrec, run, run_tests, same

DWARF = ["--call-graph", "dwarf", "-m", "64M"]


def record_with_memory(*words):
    """The messages, and the recorder's own megabytes at the end."""
    *options, spans, mode = words
    script = '"$0" "$@"; grep RssAnon /proc/$PPID/status'
    done = markrec(*RECORD, *options, "--", "sh", "-c", script, RARE_SLOW, spans, mode)
    contains(done.err, " 0 lost, ")
    return done.err, int(done.out.split()[1]) / 1024


def check_symbols(file):
    folded = markrec("export", "--format=folded", "-i", file).out
    assert re.search(r"^request;.*;main;serve;rare_work \d+$", folded, re.MULTILINE), folded
    theirs = run("perf", "script", "-i", file, "--no-inline")
    same(theirs.err, "")
    assert re.search(r"rare_work.*\n.* serve.*\n.* main", theirs.out)
    contains(theirs.out, "rare_slow ")


def test_keep_slow_finds_five_in_ten_million_in_flat_memory():
    messages, memory = record_with_memory(*DWARF, *KEEP, 10_000_000, "plain")
    same(with_rare_work(), injected_ids(10_000_000))
    check_symbols("perf.data")
    # All of it would be 2 GB.
    assert memory < 100 and os.path.getsize("perf.data") < 30e6, memory

    kept = as_json("report")["selection"][0]
    same(kept["slow"] + kept["normal"], 10_000_000)
    same(len(instances()), kept["slow"] + kept["normal_kept"])
    assert 9000 < kept["normal_kept"] < 11000
    contains(messages, f"kept {kept['slow']} slow")
    expect(as_json("report", "--slow", "request")["causes"][0], name="rare_work", count=5)


def test_the_flight_recorder_finds_them_too():
    options = ["--flight", "32M", "--snapshot-on", "trouble in *", "--snapshot-holdoff", "1ms"]
    _, memory = record_with_memory(*DWARF, *options, 2_500_000, "mark")
    # All of it would be 500 MB.
    assert memory < 132, memory
    same(len(snapshots()), 5)
    for file, value in zip(snapshots(), injected_ids(2_500_000)):
        assert 30e6 < os.path.getsize(file) < 35e6
        contains(run("sh", "-c", f"{BUILD}/bin/markrec script -i {file} | grep trouble").out, value)
    check_symbols(snapshots()[-1])
    assert os.path.samefile("perf.data", snapshots()[-1])


run_tests()
