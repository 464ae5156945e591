#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""markrec -z"""

import os
import pathlib
import re
import resource
import struct

from forms import COMPRESSED, ROUND, TRACING_DATA, Recording
from rare_slow import KEEP, RARE_SLOW
from tap import BUILD, as_json, contains, markrec, run, run_tests, same

# Without switches there are none of markrec's own gauges, which only stock perf prints.
PLAIN = ["--transport=ring", "--no-switch-events"]
RING = [*PLAIN, "-z"]
SHOP = [f"{BUILD}/examples/shop", 60]

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def written(done):
    return sum(map(int, re.findall(r"(\d+) written", done.err)))


def agreed_times(file="perf.data"):
    """The times of the samples and markers, on which markrec and stock perf must agree."""
    theirs = run("perf", "script", "-G", "--ns", "-F", "time", "-i", file)
    ours = [line for line in markrec("script", "-i", file).out.splitlines() if line[0] != "\t"]
    same(theirs.err, "")
    same([line.split()[0] for line in ours], re.findall(r"\d+\.\d{9}", theirs.out))
    return ours


def test_both_readers_get_every_record_from_a_much_smaller_file():
    done = markrec(*RING, "-e", "none", "--", RARE_SLOW, 3000, "quick")
    same(len(agreed_times()), written(done))
    assert os.path.getsize("perf.data") < 40 * written(done)
    contains(run("perf", "report", "--header-only").out, "Zstd, level = -1, ratio = ")
    records = list(Recording.parse(pathlib.Path("perf.data").read_bytes()).records())
    same({(each[0], len(each) % 8) for each in records}, {(COMPRESSED, 0), (ROUND, 0)})


def test_the_largest_records_are_split_and_joined():
    options = ["--compression-level=3", "-e", "cpu-clock:u", "--call-graph=dwarf,65528"]
    done = markrec(*PLAIN, *options, "--", *SHOP)
    same(len(agreed_times()), written(done))
    contains(markrec("script").out, "price_basket")
    contains(run("perf", "report", "--header-only").out, "level = 3")


def test_a_stream_has_aligned_records_and_its_build_ids():
    for options in (RING, PLAIN):
        done = markrec(*options, "-e", "cpu-clock:u", "-o", "-", "--", *SHOP, errors="ignore")
        pathlib.Path("stream").write_bytes(done.stdout)
        same(len(agreed_times("stream")), written(done))
        at, kinds = 16, set()
        while at < len(done.stdout):
            kind, size, following = struct.unpack_from("<I2xHI", done.stdout + bytes(4), at)
            at += size + following * (kind == TRACING_DATA)
            same((kind, at % 8), (kind, 0))
            kinds.add(kind)
        same((67 in kinds, COMPRESSED in kinds), (True, "-z" in options))


def test_readers_make_no_copy():
    markrec(*RING, "-e", "none", "--", *SHOP)
    stream = markrec(*RING, "-e", "none", "-o", "-", "--", *SHOP, errors="ignore").stdout
    pathlib.Path("stream").write_bytes(stream)
    nowhere = {**os.environ, "TMPDIR": "/nonexistent"}
    for file in ("perf.data", "stream"):
        same(as_json("report", "-i", file, env=nowhere)["spans"][0]["count"], 60)
    contains(markrec("report", "-i", "-", input=stream, env=nowhere, status=1).err, "TMPDIR")


def test_live_prints_what_the_file_has():
    done = markrec(*RING, "-e", "none", "--live", "--", RARE_SLOW, 1000, "quick")
    same([line for line in done.out.splitlines() if line != "done"], agreed_times())


def test_tail_sampled_files_and_snapshots_are_compressed():
    markrec(*RING, "-e", "none", *KEEP, "--", RARE_SLOW, 1000, "quick")
    kept = as_json("report")["selection"][0]
    same(kept["slow"] + kept["normal"], 1000)
    assert agreed_times()

    program = f"{RARE_SLOW} 1000 quick; kill -SEGV $$"
    flight = [*RING, "-e", "none", "--flight=8M", "-o", "flight"]
    done = markrec(*flight, "--", "sh", "-c", program, status=139)
    contains(done.err, f" {len(agreed_times('flight'))} received")
    for file in ("perf.data", "flight"):
        contains(run("perf", "report", "--header-only", "-i", file).out, "Zstd")


def test_damage_keeps_the_records_before_it():
    markrec(*RING, "-e", "none", "--", RARE_SLOW, 3000, "quick")
    whole = markrec("script").out
    recording = Recording.parse(pathlib.Path("perf.data").read_bytes())
    records = list(recording.records())
    late = [at for at, each in enumerate(records) if each[0] == COMPRESSED and len(each) > 1000][-2]
    # A block of zstd's reserved type.
    records[late] = records[late][:8] + b"\x0e" + records[late][9:]
    recording.data = b"".join(records)
    pathlib.Path("perf.data").write_bytes(recording.plain())

    done = markrec("script", status=1)
    contains(done.err, "compressed data is damaged")
    assert done.out.count(" begin ") > 100 and set(done.out.split("\n")) < set(whole.split("\n"))
    markrec("repair")
    same(agreed_times(), done.out.splitlines())


def test_a_level_out_of_range_is_refused():
    for word in ("-z0", "-z23", "--compression-level=high"):
        contains(markrec(word, "--", "touch", "ran", status=125).err, "-z")
    same(os.listdir(), [])


run_tests()
