#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Names for code that no symbol table maps: a JIT's, stripped Go's, and text on huge pages."""

import os
import pathlib
import random
import re
import struct
import time

from binaries import BIAS, Binary
from trace_builder import MAP, MS, SAMPLING_EVENT, START, US, TraceBuilder, address_of
from tap import as_json, contains, expect, markrec, run, run_tests, same

UNKNOWN = "[unknown]"
JIT = 0x2000_0000
HUGE = 2 << 20


def sample(thread, *addresses):
    for address in addresses:
        thread.now += MS
        thread.sample(SAMPLING_EVENT, [address])
    return thread


def names(trace):
    trace.save()
    return re.findall(r"cpu-clock +(.*)\+0x", markrec("script").out)


class Dump:
    """A jitdump file, which the thread maps."""

    def __init__(self, thread, flags=0):
        self.thread, self.path = thread, pathlib.Path(f"jit-{thread.pid}.dump").absolute()
        self.bytes = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, thread.pid, 0, flags)
        thread.map(0x7000_0000_0000 + 4096 * thread.pid, 4096, str(self.path))

    def add(self, kind, body, time=None):
        self.thread.now += 1
        self.bytes += struct.pack("<IIQ", kind, 16 + len(body), time or self.thread.now) + body
        self.path.write_bytes(self.bytes)

    def load(self, name, address, size=64, index=0, time=None):
        body = struct.pack("<8x4Q", address, address, size, index)
        self.add(0, body + name.encode() + b"\0" + bytes(size), time)

    def move(self, index, old, new, size=64):
        self.add(1, struct.pack("<8x5Q", new, old, new, size, index))


def test_a_jits_sample_has_the_function_of_its_own_time():
    trace = TraceBuilder()
    thread, dump = trace.main, Dump(trace.main)
    sample(thread, JIT)
    dump.load("first", JIT, size=100_000, index=7)
    dump.add(2, bytes(16))
    dump.add(99, b"a kind of record from the future")
    sample(thread, JIT + 8, JIT + 99_999, JIT + 100_000)
    dump.move(7, JIT, JIT + HUGE)
    dump.load("second", JIT)
    # A JIT changes the protection of its pages, which maps them again.
    sample(thread.map(JIT, 4096), JIT + 8, JIT + HUGE + 8, address_of("in the map"))
    same(names(trace), [UNKNOWN, "first", "first", UNKNOWN, "second", "first", "in the map"])

    script = markrec("script").out
    markrec("pack")
    dump.path.unlink()
    same(markrec("script", "-i", "perf.data.packed").out, script)


def test_a_child_does_not_get_what_its_parent_compiles_later():
    trace = TraceBuilder()
    dump = Dump(trace.main)
    child = trace.main.fork(trace.main.pid + 1)
    dump.load("parent", JIT)
    sample(child, JIT)
    Dump(child).load("child", JIT)
    sample(child, JIT)
    same(names(trace), [UNKNOWN, "child"])


def test_without_a_common_clock_a_reused_address_has_no_name():
    trace = TraceBuilder()
    dump = Dump(trace.main, flags=1)
    for name, address in ("a", JIT), ("b", JIT), ("a", JIT), ("c", JIT + 64), ("c", JIT + 64):
        dump.load(name, address, time=1 << 60)
    sample(trace.main, JIT, JIT + 64)
    same(names(trace), [UNKNOWN, "c"])


def test_a_dump_from_an_earlier_run_gives_no_names():
    trace = TraceBuilder()
    Dump(trace.main).load("stale", JIT, time=START // 2)
    sample(trace.main, JIT)
    same(names(trace), [UNKNOWN])
    contains(markrec("script").err, "from another run")


def test_a_dump_must_be_the_file_that_was_mapped_or_lie_under_symfs():
    """Every container has a process 1."""
    trace = TraceBuilder()
    dump = Dump(trace.main)
    dump.load("ours", JIT)
    inode = dump.path.stat().st_ino
    other = trace.main.fork(trace.main.pid + 1)
    sample(trace.main.map(4096, 4096, str(dump.path), inode=inode), JIT)
    sample(other.map(4096, 4096, str(dump.path), inode=inode + 1), JIT)
    same(names(trace), ["ours", UNKNOWN])
    contains(markrec("script").err, "another file is at that path")

    os.renames(dump.path, f"root/{dump.path}")
    contains(markrec("script", "--symfs", "root").out, " ours+")


def test_a_map_from_another_machine_or_an_earlier_process_gives_no_names():
    def script(features, *options):
        recording = trace.recording()
        recording.features.update(features)
        return markrec("script", *options, "-i", "-", input=recording.plain())

    trace = TraceBuilder()
    sample(trace.main, address_of("compiled"))
    trace.save()
    remote = {3: struct.pack("<I8s", 8, b"another")}
    started_now = {29: struct.pack("<IIQQ", 1, 1, time.time_ns(), START)}
    contains(script(remote, "--symfs=/").out, " compiled+")
    os.utime(MAP)
    contains(script(started_now).out, " compiled+")

    os.utime(MAP, (time.time() - 600,) * 2)
    for features, why in (remote, "on another machine"), (started_now, "from an earlier process"):
        done = script(features)
        contains(done.err, why)
        assert "compiled" not in done.out


def test_a_damaged_dump_gives_what_it_has():
    trace = TraceBuilder()
    dump = Dump(trace.main)
    dump.load("whole", JIT)
    dump.add(4, struct.pack("<3Q", 40, 20, 40) + bytes(40))
    dump.load("cut short", JIT + 64)
    sample(trace.main, JIT, JIT + 64)
    dump.path.write_bytes(dump.bytes[:-70])
    same(names(trace), ["whole", UNKNOWN])
    dump.path.write_bytes(dump.bytes[4:])
    contains(markrec("script").err, "not a jitdump file")
    chance = random.Random(1)
    for _ in range(15):
        damaged = bytearray(dump.bytes)
        for _ in range(10):
            damaged[chance.randrange(40, len(damaged))] = chance.choice([0, 1, 4, 255])
        dump.path.write_bytes(damaged)
        same(markrec("script").out.count("cpu-clock"), 2)


def test_a_function_is_one_cause_however_often_it_is_compiled():
    trace = TraceBuilder()
    thread, dump = trace.main, Dump(trace.main)
    for n in range(800):
        # The two functions trade places.
        usual, rare = (JIT, JIT + 64)[:: 1 if n // 100 % 2 else -1]
        if n % 100 == 0:
            dump.load("JS:*lookup s.js:1", usual)
            dump.load(f"JS:{'~^*'[n % 3]}rebuild s.js:2", rare)
        with thread.span("request", n):
            thread.work(400 * US, usual).work(10 * MS * (n % 100 == 7), rare)
    trace.save()
    check_rebuild_is_one_cause(dump.path)


def test_a_function_is_one_cause_however_often_a_map_lists_it():
    trace = TraceBuilder()
    usual, *rare = [address_of(str(n)) for n in range(5)]
    for n in range(800):
        with trace.main.span("request", n) as thread:
            thread.work(400 * US, usual).work(10 * MS * (n % 100 == 7), rare[n // 200])
    trace.save()
    listed = [f"{at:x} 10 JS:{tier}rebuild s.js:2\n" for at, tier in zip(rare, "~^**")]
    MAP.write_text(f"{usual:x} 10 JS:*lookup s.js:1\n" + "".join(listed))
    check_rebuild_is_one_cause(MAP)


def check_rebuild_is_one_cause(names_file):
    (cause,) = as_json("report", "--slow", "request", "--above", "5ms")["causes"]
    expect(cause, name="JS:rebuild s.js:2", count=8)
    rows = as_json("report", "--top", 9)["functions"]
    same([row["function"] for row in rows], ["JS:lookup s.js:1", "JS:rebuild s.js:2"])

    views = ["script"], ["report", "--top=9"], ["report", "--slow=request", "--format=json"]
    before = [markrec(*view).out for view in views]
    markrec("pack", "-o", "packed")
    names_file.unlink()
    os.rename("packed", "perf.data")
    same([markrec(*view).out for view in views], before)


def test_a_symbol_without_a_size_names_no_other_code():
    source = """
        .globl main, sizeless, last; .type main, @function; .size main, 16
        sizeless: .skip 16
        hidden: .skip 16
        main: .skip 16
        .section .one, "ax"; last: .skip 16
        .section .two, "ax"; .skip 16
    """
    binary = Binary.compile("labels.s", source, "-rdynamic", "-Wl,-z,noexecstack")
    trace = TraceBuilder()
    addresses = [binary.symbol(name) + 8 for name in ("main", "hidden", "last")]
    sample(binary.map_into(trace.main), *addresses, addresses[-1] + 16)
    same(names(trace), ["main", "hidden", "last", UNKNOWN])
    run("strip", binary.path)
    same(names(trace)[:2], ["main", UNKNOWN])


def test_moved_text_keeps_its_names():
    """The function is at a multiple of 2 MiB, with as much text before it and after it."""
    source = 'asm(".balign 1 << 21\\n.skip 1 << 21\\nmoved: ret\\n.skip 1 << 21\\nmain: ret\\n.globl main");'
    binary = Binary.compile("moved.c", source, "-Wl,-z,noexecstack")
    at = binary.symbol("moved")
    same(at % HUGE, 0)

    def name_after(*mappings):
        trace = TraceBuilder()
        for start, end, path in mappings:
            offset = binary.offset + start - binary.start
            file = (offset, binary.build_id) if path == binary.path else ()
            trace.main.map(start, end - start, path, *file)
        sample(trace.main, at)
        return names(trace)[0]

    end = binary.start + binary.size
    other, text = (4096, 8192, "/none/program"), (binary.start, end, binary.path)
    page, pages = (at, at + 4096, "//anon"), (at, at + HUGE, "/anon_hugepage (deleted)")
    same(name_after(text, page), "moved")
    same(name_after(text, (BIAS, at + 2 * HUGE, "//anon")), "moved")
    same(name_after(other, text, pages), "moved")
    # As /proc/PID/maps shows it afterwards.
    same(name_after((binary.start, at, binary.path), pages), "moved")
    same(name_after(pages, (at + HUGE, end, binary.path)), "moved")
    # The library may have been unloaded, and this may be a JIT's code.
    same(name_after(other, text, page), UNKNOWN)
    same(name_after(other, text, (at, at + 2 * HUGE, "//anon")), UNKNOWN)


# The header's words, the size and the origin of an entry's address, and those of a function's and its name's offsets.
GO_FORMATS = {
    "1.2": (0xFFFFFFFB, "2", ".quad", "0", "table", "table"),
    "1.16": (0xFFFFFFFA, "2, 0, names - table, 0, 0, 0, list - table", ".quad", "0", "list", "names"),
    "1.18": (0xFFFFFFF0, "2, 0, one, names - table, 0, 0, 0, list - table", ".long", "one", "list", "names"),
    "1.26": (0xFFFFFFF1, "2, 0, 0, names - table, 0, 0, 0, list - table", ".long", "one", "list", "names"),
}  # fmt: skip


def go_names(version, section=".gopclntab", flag="-no-pie", damage=("", "")):
    magic, words, size, text, functions, strings = GO_FORMATS[version]
    source = f"""
        .globl main; main: ret; .skip 15
        one: ret; .skip 15
        two: ret; .skip 15
        end: ret
        .section {section}, "aw"; .balign 8
        table: .long {magic}, 0x08010000; .quad {words}
        list: {size} one - {text}, f1 - {functions}, two - {text}, f2 - {functions}, end - {text}
        f1: {size} one - {text}; .long n1 - {strings}
        f2: {size} two - {text}; .long n2 - {strings}
        names: n1: .asciz "main.one"; n2: .asciz "main.(*T).two"
        .section .go.buildinfo, "a"; .byte 0
    """
    if version == "1.26":
        source += '.section .go.module, "aw"; .quad table; .skip 21 * 8; .quad one\n'
    binary = Binary.compile("go.s", source.replace(*damage), flag, "-Wl,-z,noexecstack")
    addresses = [binary.symbol(name) + 1 for name in ("main", "one", "two")] + [
        binary.symbol("end")
    ]
    run("strip", binary.path)
    trace = TraceBuilder()
    sample(binary.map_into(trace.main), *addresses)
    return names(trace)


def test_a_stripped_go_program_has_its_runtimes_names():
    named = [UNKNOWN, "main.one", "main.(*T).two", UNKNOWN]
    for version in GO_FORMATS:
        same(go_names(version), named)
    same(go_names("1.18", ".data.rel.ro", "-pie"), named)


def test_a_damaged_go_table_gives_no_names():
    for damage in (".quad 2,", ".quad 1 << 60,"), ("end - one", "0"), (".quad table", ".quad 8"):
        same(go_names("1.26", damage=damage), [UNKNOWN] * 4)


run_tests()
