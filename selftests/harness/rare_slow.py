# SPDX-License-Identifier: GPL-2.0
"""For tests that record apps/rare_slow.c, which has five slow spans among very many."""

import glob

from tap import BUILD, as_json

RARE_SLOW = f"{BUILD}/tests/apps/rare_slow"
RECORD = ["--transport=ring", "--ring-size=256M", "-e", "cpu-clock"]
KEEP = ["--keep-slow", "request=100ms"]


def injected_ids(spans):
    return [str(spans // 10 + n * spans // 5) for n in range(5)]


def instances(file="perf.data"):
    return as_json("report", "--instances", "-i", file)["instances"]


def with_rare_work(file="perf.data"):
    """A busy machine may make any span slow, but only the injected ones hold so many samples."""
    return [row["value"] for row in instances(file) if (row["samples"] or 0) > 50]


def snapshots():
    return sorted(glob.glob("perf.data.2*"))
