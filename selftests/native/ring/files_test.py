#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Files as they really come: with groups, piped, compressed, cut short, or never finished."""

import collections
import os
import pathlib
import random
import re
import shutil
import struct
import subprocess

from tap import BUILD, as_json, contains, markrec, run, run_tests, same

MARKREC, RARE_SLOW = f"{BUILD}/bin/markrec", f"{BUILD}/tests/apps/rare_slow"
SHOP = [f"{BUILD}/examples/shop", 60]
PERF_RECORD = ["perf", "record", "--no-bpf-event", "-N", "-B", "-g"]
# Without switches there are none of markrec's own gauges, which only stock perf prints.
NO_GAUGES = ["--transport=ring", "--no-switch-events"]


def samples_by_perf(file):
    lines = run("perf", "script", "-G", "-F", "time,event", "--ns", "-i", file).out.splitlines()
    return [tuple(word.rstrip(":") for word in line.split()) for line in lines]


def samples_by_markrec(text):
    rows = [line.split() for line in text.splitlines() if line[0] != "\t"]
    return [(row[0], row[4]) for row in rows if row[4] != "lost"]


def test_piped_and_compressed_files_read_as_perf_reads_them():
    for events, options in (
        ("cpu-clock:u,page-faults:u", ["-z"]),
        ("{cpu-clock:u,page-faults:u}", []),
    ):
        run(*PERF_RECORD, "-e", events, *options, "-o", "file", "--", *SHOP)
        piped = run(*PERF_RECORD, "-e", events, *options, "-o", "-", "--", *SHOP, errors="ignore")
        pathlib.Path("piped").write_bytes(piped.stdout)
        for file in ("file", "piped"):
            text = markrec("script", "-i", file).out
            contains(text, "price_basket")
            same(sorted(samples_by_markrec(text)), sorted(samples_by_perf(file)))
            same(markrec("script", "-i", "-", input=pathlib.Path(file).read_bytes()).out, text)
            assert as_json("report", "-i", file)["functions"]


def test_records_that_straddle_compressed_ones_are_whole():
    run(*PERF_RECORD, "-z", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", "file", "--", *SHOP)
    same(len(samples_by_markrec(markrec("script", "-i", "file").out)), len(samples_by_perf("file")))


def kill_and_repair(*options):
    words = [*options, "--transport=ring", "-e", "cpu-clock", "--", RARE_SLOW, "1000", "wait"]
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen([MARKREC, *words], text=True, **pipes) as recorder:
        same(recorder.stdout.readline(), "done\n")
        while " 1001 request" not in (done := markrec("script", status=1)).out:
            pass
        contains(done.err, "still being recorded")
        contains(markrec("repair", status=1).err, "still running")
        program = pathlib.Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
        variables = pathlib.Path(f"/proc/{program.split()[0]}/environ").read_bytes().split(b"\0")
        recorder.kill()
    shutil.rmtree(dict(each.split(b"=", 1) for each in variables if each)[b"PERFMARK_RECORDER"])

    done = markrec("script", status=1)
    contains(done.err, "never finished")
    contains(done.out, "rare_work")
    same(as_json("report", status=1)["spans"][0]["count"], 1000)
    before = pathlib.Path("perf.data").read_bytes()
    markrec("repair")
    same(pathlib.Path("perf.data.old").read_bytes(), before)
    same(markrec("script").out, done.out)
    theirs = run("perf", "script")
    same((theirs.err, theirs.out.count(" request\n")), ("", 2001))
    contains(markrec("repair").err, "is complete")


def test_a_killed_recorder_leaves_all_that_it_had_read():
    kill_and_repair()


def test_a_killed_recorders_compressed_file_stays_compressed():
    kill_and_repair("-z")
    contains(run("perf", "report", "--header-only").out, "compressed : Zstd")
    assert os.path.getsize("perf.data") < 2 * os.path.getsize("perf.data.old")


def test_a_cut_file_gives_every_whole_record():
    markrec(*NO_GAUGES, "-e", "cpu-clock", "-o", "whole", "--", *SHOP)
    whole = pathlib.Path("whole").read_bytes()
    at, size = struct.unpack_from("<QQ", whole, 40)
    start, end, sample_ends = at, at + size, []
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", whole, at)
        at += length
        sample_ends += [at] * (kind == 9)

    chance = random.Random(1)
    for cut in (*(chance.randrange(sample_ends[0], end) for _ in range(3)), end, len(whole) - 1):
        pathlib.Path("cut").write_bytes(whole[:cut])
        done = markrec("script", "-i", "cut", status=1)
        contains(done.err, "cut short")
        count = sum(each <= cut for each in sample_ends)
        same(done.out.count("\n"), count)
        markrec("repair", "-i", "cut", "-o", "repaired")
        same(len(samples_by_perf("repaired")), count)
        same(markrec("script", "-i", "repaired").out, done.out)

    pathlib.Path("cut").write_bytes(whole[:start])
    contains(markrec("repair", "-i", "cut", status=1).err, "no whole record")
    same(os.path.getsize("cut"), start)


def test_a_cut_file_from_stock_perf_gives_its_whole_records():
    # On one CPU, since perf writes one CPU's ring after another's, and the cut could take the mappings.
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run(*pinned, *PERF_RECORD, "-e", "cpu-clock:u", "-o", "perf.data", "--", *SHOP)
    os.truncate("perf.data", os.path.getsize("perf.data") // 2)
    done = markrec("script", status=1)
    contains(done.err, "names and formats were cut off")
    contains(done.out, "price_basket")
    markrec("repair")
    same(len(samples_by_perf("perf.data")), len(samples_by_markrec(done.out)))


def cut_inside_a_late_record(whole):
    header_size, data_offset, data_size = struct.unpack_from("<8xQ24xQQ", whole)
    at, size = (16, len(whole) - 16) if header_size == 16 else (data_offset, data_size)
    late = at + size * 3 // 4
    while True:
        kind, length, following = struct.unpack_from("<I2xHI", whole, at)
        # The tracepoints' formats follow their record.
        length += following * (kind == 66)
        if at + length > late:
            return whole[: at + length - 3]
        at += length


def test_a_cut_stream_or_compressed_file_is_repaired_as_a_plain_one():
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    stock = [*pinned, *PERF_RECORD, "-m", "4", "-e", "cpu-clock:u,page-faults:u"]
    ours = [MARKREC, *NO_GAUGES, "-e", "cpu-clock"]
    for recorder in (
        [*ours, "-o", "-"],
        [*ours, "-z", "-o", "-"],
        [*stock, "-o", "-"],
        [*stock, "-z", "-o", "-"],
        [*stock, "-z", "-o", "whole"],
    ):
        whole = run(*recorder, "--", SHOP[0], 600, errors="ignore").stdout
        if recorder[-1] != "-":
            whole = pathlib.Path("whole").read_bytes()
        pathlib.Path("perf.data").write_bytes(cut_inside_a_late_record(whole))
        done = markrec("script", status=1)
        contains(done.out, "price_basket")
        contains(done.err, "markrec repair")
        markrec("repair")
        same(markrec("script").out, done.out)
        times = sorted(time for time, _ in samples_by_markrec(done.out))
        same(sorted(time for time, _ in samples_by_perf("perf.data")), times)


def test_a_groups_members_get_their_samples_from_its_leaders():
    for options in (["-o", "file"], ["-z", "--running-time", "--call-graph=dwarf", "-o", "file"]):
        run(*PERF_RECORD, "-e", "{cpu-clock,page-faults}:S", *options, "--", *SHOP, "faults")
        same(
            sorted(samples_by_markrec(markrec("script", "-i", "file").out)),
            sorted(samples_by_perf("file")),
        )

        lines = run("perf", "script", "-G", "-F", "period,event,ip,sym", "-i", "file").out
        faults = collections.Counter()
        for period, function in re.findall(r"(\d+) +page-faults: +\w+ (.*)", lines):
            faults[function] += int(period)
        hottest = as_json("report", "-e", "page-faults", "-i", "file")["functions"][0]
        same(round(hottest["share"] * faults.total()), max(faults.values()))


def test_a_directory_from_perfs_threads_is_refused_by_name():
    run(*PERF_RECORD, "--threads", "-e", "cpu-clock:u", "-o", "perf.data", "--", "true")
    for path in ("perf.data", "perf.data/data"):
        contains(markrec("script", "-i", path, status=1).err, "perf record --threads")


def fill_disk(requests, room, *options):
    """Returns the room that the file leaves."""
    script = f"""
        mount -t tmpfs -o size={room} none disk || exit
        "$@"; echo $?; cp disk/perf.data .
        "$1" repair -o disk/copy; echo $?; ls disk
    """
    os.mkdir("disk")
    words = [MARKREC, *options, *NO_GAUGES, "-e", "none", "-o", "disk/perf.data", "--"]
    program = ["sh", "-c", f"{RARE_SLOW} {requests} quick && echo finished"]
    done = run("unshare", "--mount", "sh", "-c", script, "sh", *words, *program)
    same(done.out.split(), ["finished", "125", "1", "perf.data"])
    for part in ("perf.data: No space left", "only the start", "disk/copy: No space left"):
        contains(done.err, part)

    done = markrec("script", status=1)
    contains(done.err, "as on a full disk")
    values = [int(line.split()[5]) for line in done.out.splitlines() if " begin " in line]
    same(values, list(range(1, len(values) + 1)))
    assert len(values) > 1000
    same(len(samples_by_perf("perf.data")), done.out.count("\n"))
    contains(markrec("report", status=1).err, "as on a full disk")
    return room - os.path.getsize("perf.data")


def test_a_full_disk_keeps_all_that_fits_and_readers_say_so():
    assert fill_disk(10_000, 600 << 10) < 200


def test_a_full_disk_ends_a_compressed_file_at_a_whole_record():
    assert fill_disk(10_000, 80 << 10, "-z") < 16 << 10


def test_the_command_line_is_kept_whole_in_both_forms():
    for verb in [], ["record"]:
        markrec(*verb, "--transport=ring", "--", "true")
        header = run("perf", "report", "--header-only").out
        contains(header, " ".join(["markrec", *verb, "--transport=ring -- true"]))


run_tests()
