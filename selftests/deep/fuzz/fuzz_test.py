#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""
Runs each fuzzer for a fixed count of inputs from a fixed seed. With FUZZ_SECONDS it runs for that
long instead, from a new seed, and keeps its corpus for the next time. FUZZER picks one.
"""

import os
import pathlib
import re

import seeds
from tap import BUILD, run, run_tests

SECONDS = os.environ.get("FUZZ_SECONDS")

# No input here is large, so an allocation that is comes from a size that was believed.
LIMITS = ["-malloc_limit_mb=160", "-rss_limit_mb=2048", "-timeout=60"]


def fuzz(name, runs, max_len, least_edges, variables=()):
    os.mkdir("seeds")
    for number, seed in enumerate(getattr(seeds, name)()):
        pathlib.Path("seeds", str(number)).write_bytes(seed)
    corpus = pathlib.Path(f"{BUILD}/fuzz/{name}-corpus" if SECONDS else "corpus")
    corpus.mkdir(exist_ok=True)

    bounds = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={runs}"]
    options = [f"-max_len={max_len}", f"-artifact_prefix={BUILD}/fuzz/{name}-", "-reload=0"]
    # Addresses steer it too. Mask 3 silences the commands, and leaves libFuzzer its own output.
    words = ["env", *variables, "setarch", "-R", f"{BUILD}/fuzz/{name}", "-close_fd_mask=3"]
    done = run(*words, *LIMITS, *bounds, *options, corpus, "seeds", status=None, errors="replace")
    assert not done.returncode, done.err[-5000:]

    count, edges = re.search(r"^#(\d+)\s+DONE +cov: (\d+)", done.err, re.MULTILINE).groups()
    print(f"# {name}: {count} inputs, {edges} edges")
    assert int(edges) >= least_edges, "the seeds no longer reach the code"


def test_perfdata():
    fuzz("perfdata", runs=2000, max_len=32768, least_edges=3000)


def test_ring():
    fuzz("ring", runs=10000, max_len=50000, least_edges=180)


def test_arena():
    fuzz("arena", runs=20000, max_len=34000, least_edges=400)


def test_events():
    machine = ["SYSFS_PATH=sys", "LIBPFM_FORCE_PMU=skl"]
    fuzz("events", runs=10000, max_len=2048, least_edges=150, variables=machine)


def test_stapsdt():
    fuzz("stapsdt", runs=50000, max_len=1024, least_edges=100)


def test_probe_spec():
    fuzz("probe_spec", runs=20000, max_len=5000, least_edges=100)


def test_control():
    fuzz("control", runs=3000, max_len=10000, least_edges=100)


run_tests(os.environ.get("FUZZER", ""))
