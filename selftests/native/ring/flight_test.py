#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--keep-slow and --flight, on a program with five slow spans among very many."""

import os
import pathlib
import re
import resource
import signal
import subprocess
import sys

import programs
from rare_slow import KEEP, RARE_SLOW, RECORD, injected_ids, instances, snapshots, with_rare_work
from tap import BUILD, as_json, contains, expect, markrec, run, run_tests, same

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def test_a_tail_sampled_recording_is_never_passed_off_as_the_whole():
    markrec(*RECORD, *KEEP, "--", RARE_SLOW, 1000)
    row = as_json("report")["spans"][0]
    expect(row, p50_ns=None, p90_ns=None, p99_ns=None, mean_ns=None, damaged=0, stray=0)
    assert 20 < row["count"] < 200
    for view in ([], ["--span", "request"], ["--slow", "request"], ["--instances"]):
        contains(markrec("report", *view).out, "tail-sampled")
    contains(markrec("report", "--slow=request", "--above=p90", status=1).err, "tail-sampled")
    contains(markrec("diff", "perf.data", "perf.data", status=1).err, "tail-sampled")
    contains(markrec("export", "--format=folded").err, "tail-sampled")


def test_keep_normal_sets_the_share():
    markrec(*RECORD, *KEEP, "--keep-normal", "50%", "--", RARE_SLOW, 10_000)
    assert 4700 < len(instances()) < 5300


def test_async_spans_are_kept_with_their_samples():
    markrec(*RECORD, *KEEP, "--", RARE_SLOW, 100_000, "async")
    same(with_rare_work(), injected_ids(100_000))
    same({row["status"] for row in instances()}, {"ok"})
    assert len(instances()) < 1000


def rows_of(program, *options):
    """The instances of a real run, without the columns that differ from run to run."""
    markrec(
        "-e",
        "none",
        *options,
        "--",
        sys.executable,
        programs.__file__,
        input=repr(program).encode(),
    )
    return [
        {
            key: cell
            for key, cell in row.items()
            if cell is not None and not re.search("id$|_ns$|wall_time", key)
        }
        | {"has_times": row["on_cpu_ns"] is not None}
        for row in instances()
    ]


def test_generated_programs_keep_their_rows():
    for seed in range(6):
        program = programs.generate(seed, 400, is_broken=seed % 2)
        ignored = {"depth": 0, "parent": 0} if seed % 2 else {}
        full, kept = (
            [
                row | ignored
                for row in rows_of(program, *options)
                if (row["name"], row["status"]) == ("x", "ok")
            ]
            for options in ([], ["--keep-slow=x=1ns"])
        )
        assert len(full) > 10
        same((seed, kept), (seed, full))
    theirs = run("perf", "script")
    same(theirs.err, "")
    assert re.search(r"begin \d+ [yab] \[partial\]", theirs.out)


def slow_requests(steps, *rules):
    """Of 40 requests, every tenth sleeps. The steps lack the thread and the id."""
    program = [
        (0, action, number * (action != "no_context"), name)
        for number in range(1, 41)
        for action, name in steps
        if action != "sleep" or number % 10 == 0
    ]
    rows = rows_of(program, *(f"--keep-slow={name}=20ms" for name in rules))
    return [row for row in rows if row["name"] == "request" and int(row["value"]) % 10 == 0]


def test_a_rule_for_an_inner_async_span_leaves_the_outer_ones_kept():
    steps = [("async_begin", "request"), ("async_begin", "db"), ("async_end", "db")]
    steps += [("sleep", ""), ("async_end", "request")]
    same([row["status"] for row in slow_requests(steps, "request", "db")], ["ok"] * 4)


def test_a_context_that_is_set_before_the_begin_keeps_its_labels_and_times():
    steps = [("context", ""), ("async_begin", "request"), ("label", "customer"), ("sleep", "")]
    steps += [("async_end", "request"), ("no_context", "")]
    found = [(row["customer"], row["has_times"]) for row in slow_requests(steps, "request")]
    same(found, [(number, True) for number in ("10", "20", "30", "40")])


def test_a_begin_with_no_end_does_not_keep_everything():
    contains(markrec(*RECORD, *KEEP, "--", RARE_SLOW, 100_000, "leak").err, "gave up on 1 ")
    same(with_rare_work(), injected_ids(100_000))
    assert len(instances()) < 2000


def test_neither_a_handlers_markers_nor_a_loss_costs_a_slow_instance():
    markrec(*RECORD, *KEEP, "--", RARE_SLOW, 1000, "signals")
    same(with_rare_work(), injected_ids(1000))
    done = markrec(*RECORD, *KEEP, "--ring-size=32K", "--", RARE_SLOW, 100, "storm")
    assert " 0 lost, " not in done.err
    contains(done.err, "never ended, or lost markers")
    assert markrec("script").out.count("rare_work") > 300


def test_a_snapshot_under_keep_slow_has_what_is_open():
    markrec(
        *RECORD,
        "--keep-slow=request=1h",
        "--flight=8M",
        "--snapshot-on=trouble*",
        "--",
        RARE_SLOW,
        1000,
        "mark",
    )
    contains(markrec("script").out, "trouble in 100\n")
    contains([row["value"] for row in instances()], "100")


def test_a_crash_leaves_its_last_moments():
    for options in (["--flight=1M"], ["--flight=1M", *KEEP], KEEP):
        done = markrec(*RECORD, *options, "--", RARE_SLOW, 100_000, "crash", status=139)
        same("the program crashed" in done.err, "--flight=1M" in options)
        expect(instances()[-1], value="100001", status="open")
        assert {row["status"] for row in instances()} <= {"ok", "open", "early"}


def test_without_a_trigger_nothing_is_written_or_replaced():
    pathlib.Path("perf.data").write_text("earlier")
    contains(markrec(*RECORD, "--flight=1M", "--", RARE_SLOW, 1000).err, "no file was written")
    same(os.listdir(), ["perf.data"])
    same(pathlib.Path("perf.data").read_text(), "earlier")


def test_the_holdoff_and_the_cap_bound_a_frequent_trigger():
    options = [*RECORD, "--flight=1M", "--snapshot-on=trouble*"]
    messages = markrec(*options, "--snapshot-holdoff=1h", "--", RARE_SLOW, 100_000, "mark").err
    contains(messages, "4 within --snapshot-holdoff")
    same(len(snapshots()), 1)
    limits = ["--snapshot-holdoff=0", "--snapshot-max=2"]
    contains(
        markrec(*options, *limits, "--", RARE_SLOW, 100_000, "mark").err, "3 over --snapshot-max"
    )
    same(len(snapshots()), 3)
    assert os.path.samefile("perf.data.old", snapshots()[0])


def test_a_signal_and_a_command_each_take_all_that_has_happened():
    os.mkfifo("ctl")
    os.mkfifo("ack")
    words = [*RECORD, "--flight=1M", "--control=fifo:ctl,ack", "--", RARE_SLOW, "100000", "wait"]
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen([f"{BUILD}/bin/markrec", *words], text=True, **pipes) as recorder:
        same(recorder.stdout.readline(), "done\n")
        with open("ctl", "w") as commands, open("ack", "rb", 0) as acks:
            print("mark here\nsnapshot", file=commands, flush=True)
            same(acks.read(5) + acks.read(5), b"ack\n\0" * 2)
            same(len(snapshots()), 1)
        recorder.send_signal(signal.SIGUSR2)
        for _ in range(2):
            while "on request" not in recorder.stderr.readline():
                assert recorder.poll() is None
        recorder.communicate()
    same((recorder.returncode, len(snapshots())), (0, 2))
    for file in snapshots():
        expect(instances(file)[-1], value="100001", status="open")
        assert markrec("script", "-i", file).out.count(" here\n") == 1
        same(oct(os.stat(file).st_mode & 0o777), "0o600")


def test_wrong_options_are_named():
    for options, part in (
        (["--keep-slow=request"], "request=5ms"),
        (["--keep-slow=request=5"], "unit"),
        (["--keep-slow=a=1ms,b=2ms"], "repeat the option"),
        (["--keep-normal=1%"], "needs --keep-slow"),
        (["--flight=64"], "at least 1M"),
        (["--snapshot-on=x"], "need --flight"),
        (["--flight=1M", "--live"], "--live"),
        (["--flight=1M", "-o", "/dev/null"], "regular file"),
        (["--flight=1M", "-o", "no/such/directory"], "No such file"),
    ):
        contains(markrec(*options, "--", "touch", "ran", status=125).err, part)
    same(os.listdir(), [])


run_tests()
