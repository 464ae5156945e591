#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A recording gives the same answers in each of perf's forms."""

import pathlib
import struct

from forms import Recording, record
from tap import contains, markrec, run_tests, same

COMPAT = pathlib.Path(__file__).resolve().parent.parent / "compat"


def answers(file):
    commands = (["script"], ["report", "--format=json"], ["export", "--format=chrome"])
    return [markrec(*words, "-i", "-", input=file).out for words in commands]


def test_piped_and_compressed_are_as_plain():
    for name in ("0.1-arm64-counters.data", "0.1-selection.data"):
        plain = (COMPAT / name).read_bytes()
        recording, wanted = Recording.parse(plain), answers(plain)
        contains(wanted[0], " begin ")
        packed = recording.compressed()
        for file in (recording.piped(), packed.plain(), packed.piped()):
            same(answers(file), wanted)


def leader_sampling(samples, inherit=False):
    """Each sample is a tid, and then a count and an id for each member."""

    def event(config, period, number):
        fields, with_ids_as_group = 0b1010111, 0b1100
        attr = struct.pack(
            "<IIQQQQQ", 1, 64, config, period, fields, with_ids_as_group, inherit << 1
        )
        return attr.ljust(64, b"\0"), struct.pack("<Q", number)

    data = b"".join(
        record(
            9,
            struct.pack(f"<QII{3 + len(counts)}Q", 0, 1, tid, time, 1, len(counts) // 2, *counts),
            2,
        )
        for time, (tid, *counts) in enumerate(samples, 1)
    )
    return Recording([event(0, 1000, 1), event(2, 0, 2)], data, {}).plain()


def faults(file, status=0):
    done = markrec("script", "-i", "-", input=file, status=status)
    return done.out.count(" page-faults "), done.err


def test_an_inherited_groups_counts_are_each_threads_own():
    samples = [(1, 10, 1, 5, 2), (2, 20, 1, 5, 2), (1, 30, 1, 5, 2)]
    same(faults(leader_sampling(samples))[0], 1)
    same(faults(leader_sampling(samples, inherit=True))[0], 2)


def test_a_count_of_no_event_is_reported():
    count, messages = faults(leader_sampling([(1, 10, 1, 5, 2), (1, 20, 1, 9, 3)]), status=1)
    same(count, 1)
    contains(messages, "left out 1 damaged")


def test_what_is_not_supported_is_refused_by_name():
    plain = (COMPAT / "0.1-ring.data").read_bytes()
    traced = Recording.parse(plain)
    piped = traced.piped() + record(71, bytes(40))
    traced.features[18] = b""
    for file, part in (
        (plain[7::-1] + plain[8:], "byte order"),
        (traced.plain(), "AUX"),
        (piped, "AUX"),
    ):
        pathlib.Path("perf.data").write_bytes(file)
        contains(markrec("report", status=1).err, part)


run_tests()
