#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""SIGKILL costs a recording at most its last second."""

import shutil
import subprocess
import time

from tap import BUILD, contains, markrec, run, run_tests, same

# This script prints the recorder's runtime directory, and ends when the recorder has gone.
TICKER = f"""
    echo $PERFMARK_RECORDER
    while kill -0 $PPID; do {BUILD}/bin/markrec mark tick; sleep 0.02; done 2>/dev/null
    echo survived
"""


def killed(*options):
    """Kills a recorder in mid-run, and returns the time of the kill."""
    words = [f"{BUILD}/bin/markrec", "--transport=ring", *options, "--", "sh", "-c", TICKER]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as recorder:
        directory = recorder.stdout.readline().strip()
        time.sleep(1.5)
        killed_at = time.monotonic()
        recorder.kill()
        recorder.wait()
        same(recorder.stdout.read(), "survived\n")
    shutil.rmtree(directory)
    return killed_at


def test_markers_and_samples_reach_to_the_last_second():
    killed_at = killed("-e", "cpu-clock")
    done = markrec("script", status=1)
    contains(done.err, "never finished")
    for part in (" tick", " cpu-clock "):
        last = [line for line in done.out.splitlines() if part in line][-1]
        assert float(last.split()[0]) > killed_at - 1, (killed_at, last)
    markrec("repair")
    same(run("perf", "script").out.count(" tick\n"), done.out.count(" tick\n"))


run_tests()
