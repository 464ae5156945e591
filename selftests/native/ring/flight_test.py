#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--keep-slow and --flight, on a program with five slow spans among very many."""

import os
import pathlib
import resource
import signal
import subprocess

from rare_slow import KEEP, RARE_SLOW, RECORD, injected_ids, instances, snapshots, with_rare_work
from tap import BUILD, as_json, contains, expect, markrec, run_tests, same

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def test_a_selection_is_never_passed_off_as_the_whole():
    markrec(*RECORD, *KEEP, "--", RARE_SLOW, 1000)
    row = as_json("report")["spans"][0]
    expect(row, p50_ns=None, p90_ns=None, p99_ns=None, mean_ns=None, damaged=0, stray=0)
    assert 20 < row["count"] < 200
    for view in ([], ["--span", "request"], ["--slow", "request"], ["--instances"]):
        contains(markrec("report", *view).out, "tail-sampled")
    contains(markrec("report", "--slow=request", "--above=p90", status=1).err, "selection")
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


def test_a_snapshot_of_a_selection_has_what_is_open():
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
