#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Files as they really come: piped, compressed, cut short, or from a recorder that was killed."""

import os
import pathlib
import random
import shutil
import struct
import subprocess

from tap import BUILD, as_json, contains, markrec, run, run_tests, same

SHOP = [f"{BUILD}/examples/shop", 200]
PERF_RECORD = ["perf", "record", "--no-bpf-event", "-N", "-g"]


def samples_by_perf(file):
    lines = run("perf", "script", "-G", "-F", "time,event", "--ns", "-i", file).out.splitlines()
    return [tuple(word.rstrip(":") for word in line.split()) for line in lines]


def samples_by_markrec(text):
    return [(line.split()[0], line.split()[4]) for line in text.splitlines() if line[0] != "\t"]


def test_piped_and_compressed_files_read_as_perf_reads_them():
    for events in ("cpu-clock:u,page-faults:u", "{cpu-clock:u,page-faults:u}"):
        for options in ([], ["-z"]):
            run(*PERF_RECORD, "-e", events, *options, "-o", "file", "--", *SHOP)
            piped = subprocess.run(
                [*PERF_RECORD, "-e", events, *options, "-o", "-", "--", *map(str, SHOP)],
                capture_output=True,
                check=True,
            )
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


def test_a_killed_recorder_leaves_all_that_it_had_read():
    words = [
        "--transport=ring",
        "-e",
        "cpu-clock",
        "--",
        f"{BUILD}/tests/apps/needle",
        "1000",
        "wait",
    ]
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen([f"{BUILD}/bin/markrec", *words], text=True, **pipes) as recorder:
        same(recorder.stdout.readline(), "done\n")
        while " 1001 request" not in (done := markrec("script", status=1)).out:
            pass
        contains(done.err, "still being recorded")
        contains(markrec("repair", status=1).err, "still running")
        program = pathlib.Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
        variables = pathlib.Path(f"/proc/{program.strip()}/environ").read_bytes().split(b"\0")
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
    contains(markrec("repair").err, "is whole")


def test_a_cut_file_gives_every_whole_record():
    markrec("--transport=ring", "-e", "cpu-clock", "-o", "whole", "--", *SHOP)
    whole = pathlib.Path("whole").read_bytes()
    at, size = struct.unpack_from("<QQ", whole, 40)
    start, end, sample_ends = at, at + size, []
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", whole, at)
        at += length
        sample_ends += [at] * (kind == 9)

    chance = random.Random(1)
    for cut in (*(chance.randrange(sample_ends[0], end) for _ in range(6)), end, len(whole) - 1):
        pathlib.Path("cut").write_bytes(whole[:cut])
        done = markrec("script", "-i", "cut", status=1)
        contains(done.err, "cut short")
        count = sum(each <= cut for each in sample_ends)
        same(done.out.count("\n"), count)
        markrec("repair", "-i", "cut", "-o", "mended")
        same(len(samples_by_perf("mended")), count)
        same(markrec("script", "-i", "mended").out, done.out)

    pathlib.Path("cut").write_bytes(whole[:start])
    contains(markrec("repair", "-i", "cut", status=1).err, "no whole record")
    same(os.path.getsize("cut"), start)


def test_so_does_a_cut_file_of_stock_perfs():
    # On one CPU, since perf writes one CPU's ring after another's, and the cut could take the mappings.
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run(*pinned, *PERF_RECORD, "-e", "cpu-clock:u", "-o", "perf.data", "--", *SHOP)
    os.truncate("perf.data", os.path.getsize("perf.data") // 2)
    done = markrec("script", status=1)
    contains(done.err, "names and formats went with its end")
    contains(done.out, "price_basket")
    markrec("repair")
    same(len(samples_by_perf("perf.data")), len(samples_by_markrec(done.out)))


def test_no_damage_to_a_piped_or_compressed_file_crashes_a_reader():
    for options in (["-z", "-o", "file"], ["-o", "-"], ["-z", "-o", "-"]):
        words = [*PERF_RECORD, "-e", "cpu-clock:u", *options, "--", SHOP[0], "20"]
        piped = subprocess.run(words, capture_output=True, check=True).stdout
        whole = piped if "-" in options else pathlib.Path("file").read_bytes()
        chance, statuses = random.Random(1), set()
        for _ in range(100):
            damaged = bytearray(
                whole[: chance.choice((len(whole), chance.randrange(1, len(whole))))]
            )
            for _ in range(chance.randrange(8)):
                damaged[chance.randrange(len(damaged))] = chance.choice(
                    (0, 255, chance.randrange(256))
                )
            pathlib.Path("damaged").write_bytes(damaged)
            statuses.add(markrec("script", "-i", "damaged", status=None, timeout=60).returncode)
        same(statuses, {0, 1})


run_tests()
