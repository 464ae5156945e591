#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""markrec pack on generated recordings: the same answers, tokens, and the section's frozen layout."""

import os
import pathlib
import random
import re
import struct

from forms import packed_symbols, sized
from tap import as_json, contains, markrec, run_tests, same
from trace_builder import CODE, MAP, MS, PID, START, TraceBuilder

PACKED = ("-i", "perf.data.packed")


def requests():
    trace = TraceBuilder(stacks=True, wakeups=True, counters=["instructions"])
    thread, waker = trace.main, trace.thread(1)
    for number in range(200):
        with thread.span("request", number):
            thread.label("customer", "Ada" if number % 20 else "Bob").label("account", 987654321)
            thread.work(MS, "parse", "main", instructions=1000).mark("x" * (number % 9))
            if number % 20 == 0:
                waker.now = thread.now + 8 * MS
                waker.wake(thread, "pipe_write")
                thread.wait(9 * MS, "read", "main")
    trace.system_gauge("steal", START, START + MS, 1000)
    return trace


def answers(file):
    views = ["script"], ["report"], ["report", "--slow", "request"], ["show", "request"]
    return [markrec(*view, "-i", "-", input=file).out for view in views]


def test_a_jits_names_and_every_answer_survive_from_each_form_of_input():
    trace = requests()
    trace.save()
    recording = trace.recording()
    before = answers(recording.plain())
    contains(before[0], "pipe_write")
    packed = []
    for file in recording.plain(), recording.piped(), recording.compressed().plain():
        markrec("pack", "-i", "-", input=file)
        packed.append(pathlib.Path("perf.data.packed").read_bytes())

    MAP.write_text(f"{CODE:x} 1000 another_process\n")
    for file in packed:
        same(answers(file), before)
        assert len(file) < len(recording.plain()) / 4


def test_what_had_no_names_says_why():
    requests().save()
    MAP.unlink()
    markrec("pack")
    MAP.write_text(f"{CODE:x} 1000 another_process\n")
    script = markrec("script", *PACKED)
    contains(script.err, f"{MAP} where the file was packed: No such file")
    assert "another_process" not in script.out


def test_what_a_false_frame_pointer_led_to_is_left_out():
    trace = TraceBuilder(stacks=True)
    with trace.main.span("request"):
        trace.main.work(
            3 * MS, "parse", int.from_bytes(b"password", "little"), 2**64 - 1, 7, "main"
        )
    trace.save()
    before = markrec("export", "--format=folded").out
    markrec("pack")
    frames = re.findall(r"\t(\S+)", markrec("script", *PACKED).out)
    same(frames, ["parse+0x0", "[unknown]+0x0", "[unknown]+0x0", "main+0x0"] * 3)
    same(markrec("export", "--format=folded", *PACKED).out, before)


def redacted(key):
    markrec("pack", "--redact", env={"XDG_CONFIG_HOME": os.path.abspath(key)})
    return markrec("script", *PACKED).out


def test_each_text_has_one_token_for_each_key():
    requests().save()
    plain, hidden = markrec("script").out, redacted("key")
    same(len(hidden.splitlines()), len(plain.splitlines()))
    tokens = {}
    for old, new in zip(plain.splitlines(), hidden.splitlines()):
        texts = re.findall(r"\b(?:request|customer|Ada|Bob|account|x+)\b", old)
        texts += ["987654321"] * ("account" in old)
        found = re.findall(r"\b[a-z]{13}\b", new)
        same(len(found), len(texts))
        assert texts or old == new
        for text, token in zip(texts, found):
            same(tokens.setdefault(text, token), token)
    same(len(set(tokens.values())), 14)
    assert not re.search("request|customer|Ada|Bob|account|987654321", hidden)

    ours = as_json("report", "--slow", tokens["request"], *PACKED)["causes"]
    theirs = as_json("report", "--slow", "request")["causes"]
    same([cause["kind"] for cause in ours], [cause["kind"] for cause in theirs])
    same(redacted("key"), hidden)
    same(os.stat("key/markrec/redaction-key").st_mode & 0o777, 0o600)
    assert tokens["request"] not in redacted("another")


def test_what_cannot_be_packed_is_refused_and_leaves_no_file():
    recording = requests().recording()
    pathlib.Path("perf.data").write_bytes(recording.plain()[:-3000])
    contains(markrec("pack", status=1).err, "markrec repair")
    contains(markrec("pack", "-o", "-", status=2).err, "a pipe has no place for symbols")
    del recording.features[1]
    pathlib.Path("perf.data").write_bytes(recording.plain())
    contains(markrec("pack", "--redact", status=1).err, "has an unknown format")
    recording.data += struct.pack("<IHH", 9, 0, 8)
    pathlib.Path("perf.data").write_bytes(recording.plain())
    contains(markrec("pack", status=1).err, "damaged")
    same(os.listdir(), ["perf.data"])


def body(caller=1, kind=1, later=b""):
    """Written from the manual: one address with two symbols in turn, the first with inlined code."""
    parts = [f"/tmp/perf-{PID}.map\0".encode(), bytes(20), b"\0", struct.pack("<I", 2)]
    parts += [struct.pack("<QQ", CODE, 16) + name for name in (b"early\0", b"late\0")]
    parts += [struct.pack("<I", 2), b"early\0a.c\0\1\0\0\0", b"tiny\0a.h\0\7\0\0\0"]
    parts += [struct.pack("<7I", 2, 1, 0, 0, 2, caller, kind), struct.pack("<I", 2)]
    parts += [struct.pack("<QQIIQQII", CODE, 0, 1, 2, CODE, START + 2 * MS, 2, 0), later]
    return sized(b"".join(parts))


def with_symbols(content, **options):
    trace = TraceBuilder(stacks=True)
    for _ in range(2):
        trace.main.now += MS
        fields = (1, CODE, PID, PID, trace.main.now, 0, 2, 2**64 - 512, CODE)
        trace.add(trace.main.now, 9, 2, struct.pack("<QQIIQQQQQ", *fields))
    recording = trace.recording()
    recording.features[200] = packed_symbols(content, **options)
    MAP.write_text(f"{CODE:x} 10 from_the_map\n")
    return markrec("script", "--inline", "-i", "-", input=recording.plain())


def test_the_section_has_the_layout_that_the_manual_gives():
    frames = re.findall(r"\t(\w+)", with_symbols(body()).out)
    same(frames, ["tiny", "early", "late"])


def test_a_later_version_may_add_fields_and_kinds_of_frame():
    later = with_symbols(sized(bytes(38) + b"more") + body(kind=9, later=b"more"))
    same((later.out, later.err), (with_symbols(body()).out, ""))


def test_a_section_that_cannot_be_read_gives_no_names():
    for script, why in [
        (with_symbols(body()[:-1]), "damaged"),
        (with_symbols(body(caller=2)), "damaged"),
        (with_symbols(body(), version=2), "from a later version"),
    ]:
        contains(script.err, f"packed symbols are {why}")
        same(script.out.count("[unknown]+"), 4)
    contains(with_symbols(body(), magic=b"ANOTHERS").out, "from_the_map")

    choice = random.Random(1)
    for _ in range(30):
        content = bytearray(body())
        content[choice.randrange(len(content))] = choice.choice([0, 1, 3, 255])
        same(with_symbols(bytes(content)).out.count("cpu-clock"), 2)


run_tests()
