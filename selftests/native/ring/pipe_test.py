#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""markrec -o -"""

import os
import pathlib
import re

from forms import FEATURE
from rare_slow import KEEP, RARE_SLOW
from tap import BUILD, as_json, contains, markrec, run, run_tests, same

TO_PIPE = ["--transport=ring", "-e", "cpu-clock:u", "-o", "-"]
SHOP = [f"{BUILD}/examples/shop", 60]


def record(*words):
    return markrec(*TO_PIPE, *words, errors="ignore")


def test_both_readers_get_every_record_and_none_of_the_programs_output():
    done = record("-g", "-e", "page-faults:u", "--", *SHOP)
    contains(done.err, "served 60 requests")
    same(os.listdir(), [])

    ours = markrec("script", "-i", "-", input=done.stdout)
    theirs = run("perf", "script", "-G", "--ns", "-F-period", "-i", "-", input=done.stdout)
    same((ours.err.count("cut short"), theirs.err), (0, ""))
    theirs.out = re.sub(r".* gauge \d+ markrec\..*\n", "", theirs.out)
    written = sum(map(int, re.findall(r"(\d+) written", done.err)))
    times = [
        re.findall(r" (\d+\.\d{9})[: ]", " " + each.out.replace("\n", "\n "))
        for each in (ours, theirs)
    ]
    same((len(times[0]), times[0]), (written, times[1]))
    for part in ("page-faults:u:", "perfmark:marker: begin 59 request", "price_basket"):
        contains(theirs.out, part)
    same(as_json("report", "-i", "-", input=done.stdout)["spans"][0]["count"], 60)


def test_build_ids_and_the_tail_sampling_counts_come_at_the_end():
    run("cp", RARE_SLOW, "app")
    library = {**os.environ, "LD_LIBRARY_PATH": f"{BUILD}/lib"}
    stream = markrec(*TO_PIPE, *KEEP, "--", "./app", 1000, errors="ignore", env=library).stdout
    kept = as_json("report", "-i", "-", input=stream)["selection"][0]
    same(kept["slow"] + kept["normal"], 1000)
    run("cp", SHOP[0], "app")
    no_cache = {**os.environ, "PERF_BUILDID_DIR": "/dev/null"}
    contains(markrec("script", "-i", "-", input=stream, env=no_cache).err, "build id differs")


def test_a_stream_that_stops_between_records_does_not_pass_for_whole():
    stream = record("--", *SHOP).stdout
    same(stream[-32], FEATURE)
    done = markrec("script", "-i", "-", input=stream[:-32], status=1)
    contains(done.err, "never finished")
    same(done.out, markrec("script", "-i", "-", input=stream).out)


def test_the_program_outlives_the_reader():
    reader = "until [ -e started ]; do sleep 0.01; done; head -c 8; exec <&-; touch gone"
    script = f'("$@"; echo status $? >&2) | {{ {reader}; }}'
    program = f"touch started; until [ -e gone ]; do sleep 0.01; done; {SHOP[0]} 10"
    done = run(
        "sh", "-c", script, "sh", f"{BUILD}/bin/markrec", *TO_PIPE, "--", "sh", "-c", program
    )
    same(done.out, "PERFILE2")
    for part in ("its reader has gone", "served 10 requests", "status 125"):
        contains(done.err, part)


def test_what_cannot_work_is_refused_by_name():
    _, terminal = os.openpty()
    os.mkfifo("fifo")
    for rest, part in (
        ("--live", "--live"),
        ("--flight=1M", "--flight"),
        ("--control=fd:0,1", "acknowledgements"),
        ("2>&1", "standard error"),
        (f">{os.ttyname(terminal)}", "terminal"),
        (">&-", "Bad file descriptor"),
        ("-o fifo", "-o - >PIPE"),
        ("-e " + ",".join(["cs:" + "u" * 300] * 200), "64 KiB"),
    ):
        command = f"{BUILD}/bin/markrec {' '.join(TO_PIPE)} {rest} -- touch ran"
        done = run("sh", "-c", command, status=125)
        contains(done.out + done.err, part)
    assert not pathlib.Path("ran").exists()


run_tests()
