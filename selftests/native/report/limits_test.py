#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The readers' limits, and files that are small but claim much. Every run is under a cap."""

import json
import os
import pathlib
import resource
import struct


from forms import FEATURE, ROUND, TRACING_DATA, ZSTD_FRAME, Recording
from forms import record, sized, zstd_repeated, zstd_stored
from trace_builder import KERNEL, MS, PID, US, TraceBuilder, padded
from tap import contains, markrec, run_tests, same

MIB = 1 << 20

# Each run takes a fraction of a second, and would take minutes with a quadratic algorithm.
CPU_SECONDS = 15


def cap(megabytes):
    def apply():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)

    return apply


def capped(*words, megabytes=64, **options):
    return markrec(*words, preexec_fn=cap(megabytes), **options)


def refusal(file, verb="script", **options):
    pathlib.Path("perf.data").write_bytes(file)
    return capped(verb, status=1, **options).err


def small():
    trace = TraceBuilder()
    with trace.main.span("request"):
        trace.main.work(3000 * US)
    return trace.recording()


def many(template, count, *fields):
    """Copies of some records. Each field is an offset, a format and a function of the number."""
    data = bytearray(template * count)
    for offset, form, value in fields:
        pack = struct.Struct(form).pack_into
        for number in range(count):
            pack(data, number * len(template) + offset, value(number))
    return bytes(data)


def without_numbers(*markers):
    """One thread's markers, which can be repeated, and a recording to put them in."""
    trace = TraceBuilder()
    for marker in markers:
        trace.main.seq = -1
        trace.main.emit(*marker)
    return [each for _, each in trace.records[2:]], trace.recording()


# The offsets of these fields in a marker's record.
TID, VALUE, TEXT = 28, 68, 104


def test_the_longest_text_is_whole():
    trace = TraceBuilder()
    with trace.main.span("n" * 3840):
        trace.main.label("key", "t" * 3836)
    trace.save()
    contains(capped("script").out, "n" * 3840)
    contains(capped("report", "--instances", "--format=csv").out, "t" * 3836)


def test_spans_nest_ten_thousand_deep():
    def save(depth):
        trace = TraceBuilder()
        for level in range(depth):
            trace.main.begin(f"{level}")
        for level in reversed(range(depth)):
            trace.main.work(US).end(f"{level}")
        trace.save()

    save(10_000)
    same(capped("report", "--instances", "--format=csv").out.count(",ok,"), 10_000)
    contains(capped("report", megabytes=128).out, "9999")
    save(10_001)
    contains(capped("report", status=1).err, "nested more than 10000 deep")


def test_labels_have_a_thousand_keys():
    trace = TraceBuilder()
    trace.main.begin("request")
    for number in range(1024):
        trace.main.label(f"key {number}", 0)
    trace.main.end("request")
    trace.save()
    contains(capped("report", "--instances", "--format=csv").out, "key 1023")
    trace.main.label("one more", 0)
    trace.save()
    contains(capped("report", status=1).err, "more than 1024 different keys")


def save_names(count):
    (span,), recording = without_numbers(("span", 0, "000000"))
    recording.data = many(span, count, (TEXT, "6s", lambda number: b"%06d" % number))
    pathlib.Path("perf.data").write_bytes(recording.plain())


def test_a_report_has_a_quarter_of_a_million_names():
    save_names(250_000)
    same(capped("report", "--format=csv", megabytes=512).out.count("\n"), 250_001)
    save_names(250_001)
    contains(capped("report", status=1, megabytes=256).err, "more than 250000 rows")


def save_threads(count):
    (begin, end), recording = without_numbers(("begin", 0, "a"), ("end", 0, "a"))
    tids = (TID, "<I", lambda number: number + 1)
    recording.data = many(begin, count, tids) + many(end, count, tids)
    pathlib.Path("perf.data").write_bytes(recording.plain())


def test_threads_have_no_limit_and_take_three_kilobytes_each():
    for count in (25_000, 100_000):
        save_threads(count)
        contains(capped("report", megabytes=32 + count * 3 // 1024).out, f"{count:,}")


def test_async_ids_may_differ_in_their_upper_half_alone():
    (begin, end), recording = without_numbers(("async_begin", 0, "a"), ("async_end", 0, "a"))
    ids = (VALUE, "<Q", lambda number: number + 1 << 32)
    recording.data = many(begin, 150_000, ids) + many(end, 150_000, ids)
    pathlib.Path("perf.data").write_bytes(recording.plain())
    contains(capped("report", megabytes=256).out, "150,000")


def test_a_process_with_many_mappings_may_fork_often():
    trace = TraceBuilder()
    for number in range(10_000):
        mapping = struct.pack("<IIQQQ", PID, PID, 1 << 40 | number << 12, 4096, 0)
        trace.main.add(1, mapping + padded(b"//anon"), 2)
    for number in range(2000):
        trace.main.fork(PID + 1 + number).work(MS, "child")
    trace.save()
    same(capped("script").out.count("\n"), 2000)


def test_one_path_may_stand_for_many_files():
    trace = TraceBuilder()
    for number in range(1, 40_000):
        trace.main.map(1 << 40, 4096, "/a.out", build_id=struct.pack(">16xI", number))
        trace.main.map(1 << 40, 4096, "/a.out", inode=number)
    trace.save()
    capped("script")


def test_the_kernels_symbols_are_not_searched_for_each_module():
    trace = TraceBuilder()
    for name in "[kernel.kallsyms]absent", *map("[m{}]".format, range(3000)):
        mapping = struct.pack("<IIQQQ", 2**32 - 1, 0, KERNEL, 4096, 0)
        trace.main.add(1, mapping + padded(name.encode()), 1)
        trace.main.work(MS, "[kernel]")
    trace.save()
    same(capped("script").out.count("\n"), 3001)


def with_packed_symbols(*blocks, size):
    recording = small()
    last = (1).to_bytes(3, "little")
    head = b"MARKSYMS" + struct.pack("<II", 1, size)
    recording.features[200] = b"".join([head, ZSTD_FRAME, *blocks, last])
    pathlib.Path("perf.data").write_bytes(recording.plain())
    return capped("script")


def test_packed_symbols_take_time_and_memory_by_the_files_size():
    bomb = with_packed_symbols(zstd_repeated(b"\0", 128 << 10) * 2000, size=2000 << 17)
    contains(bomb.err, "packed symbols are damaged")

    count = 200_000
    lookups = many(bytes(24), count, (4, "<I", lambda number: number))
    body = sized(bytes(34) + struct.pack("<I", count) + lookups)
    blocks = [zstd_stored(body[at : at + 65536]) for at in range(0, len(body), 65536)]
    assert "damaged" not in with_packed_symbols(*blocks, size=len(body)).err


def test_a_long_recording_takes_no_more_memory_than_a_short_one():
    (mark,), recording = without_numbers(("gauge", 0, "x" * 3000))
    recording.data = (mark * 100 + record(ROUND)) * 300
    assert len(recording.data) > 80 * MIB
    pathlib.Path("perf.data").write_bytes(recording.plain())
    contains(capped("report").out, "30,000")


def test_a_timeline_that_is_too_large_for_a_viewer_names_the_way_out():
    """JSON takes six bytes for a control character."""
    (mark,), recording = without_numbers(("gauge", 0, "\1" * 3800))
    for rounds, warns in ((110, False), (115, True)):
        recording.data = (mark * 100 + record(ROUND)) * rounds
        pathlib.Path("perf.data").write_bytes(recording.plain())
        messages = capped("export", "--format=chrome", "-o", "/dev/null").err
        if warns:
            contains(messages, "263 MB, which a viewer may be unable to open")
            contains(messages, "try: --above p99")
        else:
            same(messages, "")


def test_a_timelines_markers_wait_in_a_temporary_file():
    (mark,), recording = without_numbers(("span", 0, "s"))
    count = 400_000
    fields = (TID, "<I", lambda n: PID + n % 2), (VALUE, "<Q", lambda n: n)
    recording.data = many(mark + record(ROUND), count, *fields)
    pathlib.Path("perf.data").write_bytes(recording.plain())
    profile = json.loads(capped("export", "--format=firefox").out)
    values = [[int(data["value"]) for data in t["markers"]["data"]] for t in profile["threads"]]
    assert values == [list(range(first, count, 2)) for first in (0, 1)]

    done = capped("export", "--format=firefox", env=os.environ | {"TMPDIR": "absent"}, status=1)
    contains(done.err, "a temporary file in absent")
    same(done.out, "")


def test_no_size_or_count_in_a_header_is_believed():
    whole = small().plain()
    attrs_at, _, data_at, data_size = struct.unpack_from("<4Q", whole, 24)
    table = data_at + data_size
    (names_at,) = struct.unpack_from("<Q", whole, table + 32)
    for offset in (16, 24, 32, 40, 48, attrs_at + 128, attrs_at + 136, table + 8, names_at + 4):
        for value in (200 * MIB, (1 << 63) - 1, (1 << 64) - 1):
            file = bytearray(whole)
            struct.pack_into("<Q", file, offset, value)
            messages = refusal(file)
            assert "damaged" in messages or "cut short" in messages, (offset, value, messages)

    start = b"PERFILE2" + struct.pack("<Q", 16)
    contains(refusal(start + record(TRACING_DATA, struct.pack("<II", 200 * MIB, 0))), "damaged")
    contains(
        refusal(small().piped() + record(FEATURE, struct.pack("<QII", 12, 9, 1 << 31))), "damaged"
    )


def test_a_file_has_65536_events():
    recording = small()
    attr = struct.pack("<IIQ", 2, 64, 7).ljust(128, b"\0")
    format = b"name: big\nID: 7\n".ljust(60_000)
    head = recording.features[1].split(b"perfmark\0")[0]
    system = b"a\0" + struct.pack("<IQ", 100_001, len(format)) + format + bytes(800_000)
    recording.features = {1: head + system}
    recording.events += [(attr, b"")] * (65_536 - len(recording.events))
    pathlib.Path("perf.data").write_bytes(recording.plain())
    same(capped("script", megabytes=128).out.count("\n"), 5)
    recording.events += [(attr, b"")]
    contains(refusal(recording.plain()), "more than 65536 events")


def test_events_cannot_share_their_ids():
    recording = small()
    recording.events = [(recording.events[0][0], b"")] * 100
    recording.data += bytes(MIB)
    file = bytearray(recording.plain())
    for number in range(100):
        struct.pack_into("<QQ", file, 104 + 144 * number + 128, 0, MIB)
    contains(refusal(file), "list of events is damaged")


def test_a_zstd_bomb_is_refused():
    run = zstd_repeated(b"\x08", 128 << 10)
    contains(
        refusal(small().with_stream([ZSTD_FRAME, run * 16_000]).plain()),
        "grows more than 16384 times",
    )

    diluted = [ZSTD_FRAME] + [(run + zstd_stored(b"") * 2) * 6000] * 100
    contains(refusal(small().with_stream(diluted).piped()), "takes more than 1024 MiB")

    wide = ZSTD_FRAME[:-1] + bytes([(31 - 10) << 3])
    contains(refusal(small().with_stream([wide, run]).plain()), "too much memory")


run_tests()
