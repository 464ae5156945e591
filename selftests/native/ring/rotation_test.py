#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--switch-output"""

import os
import pathlib
import re
import signal
import subprocess
import time

from rare_slow import KEEP, RARE_SLOW, snapshots
from tap import BUILD, as_json, contains, expect, markrec, run, run_tests, same

MARKREC = f"{BUILD}/bin/markrec"
MARKERS = ["--transport=ring", "--ring-size=64M", "-e", "none"]
MIB = 1 << 20


def lines(file):
    done = markrec("script", "-i", file)
    same(done.err, "")
    return [line.split() for line in done.out.splitlines()]


def begins(file):
    return [int(line[5]) for line in lines(file) if line[4] == "begin"]


def start(*words):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    return subprocess.Popen([MARKREC, *MARKERS, *map(str, words)], text=True, **pipes)


def wait_for_files(count):
    while len(snapshots()) < count:
        time.sleep(0.01)


def test_files_of_a_size_have_every_marker_once():
    pathlib.Path("perf.data").write_text("earlier")
    done = markrec(*MARKERS, "--switch-output=1M", "--", RARE_SLOW, 15_000, "quick")
    files = snapshots()
    assert len(files) >= 3
    same(sum(map(begins, files), []), list(range(1, 15_001)))
    assert all(MIB <= os.path.getsize(file) < 1.3 * MIB for file in files[:-1])
    assert os.path.samefile("perf.data", files[-1])
    same(pathlib.Path("perf.data.old").read_text(), "earlier")
    for part in ("30000 written", f"newest of {len(files)} files", *files):
        contains(done.err, part)
    for file in files:
        expect(as_json("report", "-i", file)["spans"][0], damaged=0, stray=0)


def test_each_file_of_a_time_has_its_names_for_both_readers():
    options = ["-z", "--no-switch-events", "-e", "cpu-clock:u", "--switch-output", "200ms"]
    done = markrec("--transport=ring", *options, "--", RARE_SLOW, 1000)
    files, count = snapshots(), 0
    assert len(files) >= 3
    for file in {*files[:2], files[-1]}:
        theirs = run("perf", "script", "-F", "comm,ip,sym", "-i", file)
        same((theirs.err, theirs.out.count("\n")), ("", len(lines(file))))
        contains(run("perf", "report", "--header-only", "-i", file).out, "Zstd")
    for file in files:
        rows = lines(file)
        count += len(rows)
        assert not [row for row in rows if row[4] == "cpu-clock:u" and row[-1] == "([unknown])"]
        assert {row[1] for row in rows} <= {"rare_slow", "markrec-exec", "markrec"}
    same(count, sum(map(int, re.findall(r"(\d+) written", done.err))))
    late = [file for file in files[1:] if "rare_work" in str(lines(file))][-1]
    theirs = run("perf", "script", "-F", "comm,ip,sym", "-i", late).out
    assert re.search(r"rare_slow +\w+ rare_work", theirs)


def test_only_its_own_oldest_files_are_deleted():
    pathlib.Path("perf.data.2000010100000000").write_text("of another recording")
    markrec(
        *MARKERS, "--switch-output=1M", "--switch-max-files=2", "--", RARE_SLOW, 15_000, "quick"
    )
    other, *files = snapshots()
    same((other, len(files)), ("perf.data.2000010100000000", 2))
    kept = sum(map(begins, files), [])
    assert kept[0] > 1 and kept == list(range(kept[0], 15_001))


def test_a_span_across_a_cut_is_open_and_then_early():
    with start("--switch-output=signal", "--", RARE_SLOW, 10, "wait") as recorder:
        same(recorder.stdout.readline(), "done\n")
        recorder.send_signal(signal.SIGUSR2)
        wait_for_files(1)
        recorder.communicate()
    same(recorder.returncode, 0)
    first, second = (as_json("report", "-i", file)["spans"][0] for file in snapshots())
    expect(first, count=10, open=1)
    expect(second, count=0, early=1, damaged=0, stray=0)


def test_an_idle_target_completes_its_file_and_makes_no_more():
    program = f"{BUILD}/bin/markrec mark once; read line; sleep 1"
    with start(
        "--switch-output=100ms", "--no-switch-events", "--", "sh", "-c", program
    ) as recorder:
        wait_for_files(1)
        same([row[-1] for row in lines(snapshots()[0])], ["once"])
        recorder.communicate()
    same((recorder.returncode, len(snapshots())), (0, 1))
    assert os.path.samefile("perf.data", snapshots()[0])


def test_each_tail_sampled_file_has_its_own_counts():
    done = markrec(*MARKERS, *KEEP, "--switch-output=200ms", "--", RARE_SLOW, 1000)
    rules = [as_json("report", "-i", file)["selection"][0] for file in snapshots()]
    assert len(rules) > 1
    same(sum(rule["slow"] + rule["normal"] for rule in rules), 1000)
    contains(done.err, f"kept {sum(rule['slow'] for rule in rules)} slow")


def test_each_tail_sampled_file_of_a_time_has_a_baseline():
    """After 20,000 instances the share has fallen so far that a burst would keep about one."""
    bursts = '"$0" 20000 quick; for burst in 1 2 3; do sleep 0.5; "$0" 1000 quick; done'
    markrec(*MARKERS, *KEEP, "--switch-output=200ms", "--", "sh", "-c", bursts, RARE_SLOW)
    rules = [as_json("report", "-i", file)["selection"][0] for file in snapshots()]
    kept = [rule["normal_kept"] for rule in rules if rule["normal"] >= 250]
    assert len(kept) >= 2 and min(kept) >= 10, rules


def test_a_full_disk_leaves_the_finished_files_and_one_that_ends_early():
    script = 'mount -t tmpfs -o size=2m none disk || exit; "$@"; echo $?; cp disk/* .'
    words = [MARKREC, *MARKERS, "--switch-output=1M", "-o", "disk/perf.data"]
    os.mkdir("disk")
    done = run(
        "unshare", "--mount", "sh", "-c", script, "sh", *words, "--", RARE_SLOW, 15_000, "quick"
    )
    same(done.out, "125\n")
    contains(done.err, "No space left")
    (finished,) = snapshots()
    assert len(begins(finished)) > 4000
    contains(markrec("script", status=1).err, "as on a full disk")


def test_what_cannot_work_is_refused_and_leaves_no_file():
    for words, part in (
        (["--switch-output=10"], "500M"),
        (["--switch-output=10ms"], "at least"),
        (["--switch-output=512kB"], "at least"),
        (["--switch-output=2000G"], "limit"),
        (["--switch-max-files=2"], "needs --switch-output"),
        (["--switch-output=1m", "--live"], "--live"),
        (["--switch-output=1M", "--flight=1M"], "--flight"),
        (["--switch-output=1s", "-o", "-"], "-o -"),
        (["--switch-output=1s", "-o", "/dev/null"], "regular file"),
    ):
        contains(markrec(*words, "--", "touch", "ran", status=125).err, part)
    markrec("--switch-output=1s", "--", "./missing", status=127)
    same(os.listdir(), [])


run_tests()
