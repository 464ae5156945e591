#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Inlined functions as frames and as causes, in real binaries. addr2line picks the addresses."""

import os
import re
import struct

from binaries import Binary
from trace_builder import MS, SAMPLING_EVENT, US, TraceBuilder
from tap import as_json, contains, expect, markrec, run, run_tests, same

SOURCE = """#define INLINE static inline __attribute__((always_inline))
#define CALLED __attribute__((noipa))
volatile long sum, count;
INLINE long mix(long x) { return (x ^ sum) * 31 + sum; }
INLINE void rebuild(void) { for (long i = 0; i < count; i++) sum = mix(i); }
INLINE void lookup(void) { for (long i = 0; i < count; i++) sum ^= i; }
INLINE void spin(void) { for (long i = 0; i < count; i++) sum -= i; }
CALLED void copy(void) { sum = count; }
INLINE void flush(void) { copy(); }
CALLED void compact(void) { spin(); sum = 1; }
CALLED void expire(void) { spin(); sum = 2; }
CALLED void serve(int how) { lookup(); if (how) rebuild(); sum = mix(how); flush(); sum = 3; }
CALLED void serve_put(void) { rebuild(); sum = 4; }
void (*volatile rebuild_later)(void) = rebuild;
int main(void) { return 0; }
"""


class Program:
    def __init__(self, *flags, name="server.c", source=SOURCE):
        self.binary = Binary.compile(name, source, *flags)
        self.functions = self.binary.instructions()

    def at(self, *functions):
        return next(at for at, there in self.functions.items() if there == functions)

    def after(self, *functions):
        """The return address of a call that is the last instruction of these functions."""
        last = max(at for at, there in self.functions.items() if there == functions)
        return min(at for at in self.functions if at > last)

    def causes(self, *troubles, usual=400 * US, **options):
        """A trouble is a list of stacks, which share 12 ms in each of 8 requests."""
        trace = TraceBuilder(**options)
        thread = self.binary.map_into(trace.main)
        thread.caller = self.at("serve") + 1
        for n in range(800):
            with thread.span("request", n):
                thread.work(usual, self.at("lookup", "serve"))
                for stack in troubles[n % 100 // 10] if n % 100 in (7, 17)[: len(troubles)] else []:
                    thread.work(12 * MS // len(troubles[n % 100 // 10]), *stack)
        trace.save()
        return as_json("report", "--slow", "request", "--above", "5ms")["causes"]


def named(causes):
    return sorted((cause["name"], cause["count"]) for cause in causes)


def stacks_in_script(*options):
    samples = re.split(r"\n(?!\t)", markrec("script", *options).out.strip())
    return [tuple(re.findall(r"\n\t(.+?)(?:\+0x| \(inlined\))", each)) for each in samples]


def sample_each(program, addresses):
    trace = TraceBuilder(stacks=True)
    for address in addresses:
        program.binary.map_into(trace.main).sample(SAMPLING_EVENT, [address])
    trace.save()


def check_frames(program):
    own = {at: there for at, there in program.functions.items() if there[-1].startswith("serve")}
    assert ("mix", "rebuild", "serve") in own.values()
    sample_each(program, own)
    # The padding after a function is no part of its symbol.
    found = [each for each in zip(stacks_in_script("--inline"), own.values(), strict=True)]
    same([(ours, theirs) for ours, theirs in found if ours not in (theirs, ("[unknown]",))], [])
    assert (("mix", "rebuild", "serve"),) * 2 in found


def test_script_lists_the_frames_that_addr2line_does():
    for flags in (["-gdwarf-4", "-no-pie"], ["-gz", "-flto", "-rdynamic"], ["-O0"]):
        check_frames(Program(*flags))
    same({len(stack) for stack in stacks_in_script()}, {1})


def test_debug_information_may_be_in_other_files():
    program = Program()
    run("objcopy", "--only-keep-debug", "program", "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
    check_frames(program)
    program.binary = Binary.compile("server.c", SOURCE, "-gsplit-dwarf")
    check_frames(program)


def test_an_inlined_function_is_a_cause_with_its_file_and_line():
    program = Program()
    mostly_mix = [[program.at("mix", "rebuild", "serve")]] * 11 + [[program.at("rebuild", "serve")]]
    # At 2 us, the normal requests have too few samples for a baseline.
    for options in ({}, {"stacks": True}, {"usual": 2 * US}):
        (cause,) = program.causes(mostly_mix, **options)
        expect(cause, kind="function", name="rebuild", count=8, source_line=5)
        same(os.path.realpath(cause["source_file"]), os.path.realpath("server.c"))
    contains(markrec("report", "--slow", "request").out, "rebuild (server.c:5)")
    markrec("pack", "-o", "packed")
    os.unlink("program")
    contains(markrec("report", "--slow", "request", "-i", "packed").out, "rebuild (server.c:5)")


def test_every_copy_of_a_function_is_one_cause():
    program = Program()
    inlined = [[program.at("rebuild", "serve")]]
    same(named(program.causes(inlined, [[program.at("rebuild")]])), [("rebuild", 16)])


def test_a_shared_loop_does_not_join_or_rename_its_callers():
    program = Program()
    troubles = [[[program.at("spin", host)]] for host in ("compact", "expire")]
    for options in ({}, {"usual": 2 * US}):
        causes = program.causes(*troubles, **options)
        same(named(causes), [("compact", 8), ("expire", 8)])
        same(sorted(cause["source_line"] for cause in causes), [10, 11])


def test_a_cause_is_not_split_between_a_function_and_what_is_inlined_into_it():
    program = Program()
    causes = program.causes([[program.at("spin", "compact")]], [[program.at("compact")]])
    same(named(causes), [("compact", 16)])


def test_a_trivial_helper_is_no_cause():
    program = Program()
    program.causes([[program.at("mix", "serve")]])
    assert "mix" not in markrec("report", "--slow", "request").out
    contains(markrec("report", "--slow", "request").out, "serve")


def test_a_return_address_is_in_the_function_that_made_the_call():
    program = Program()
    assert "flush" not in program.functions[program.after("flush", "serve")]
    trace = TraceBuilder(stacks=True)
    thread = program.binary.map_into(trace.main)
    thread.work(MS, program.at("copy"), program.after("flush", "serve"))
    trace.save()
    contains(markrec("export", "--format=folded").out, "serve;flush;copy ")


def test_a_caller_from_the_lbr_is_at_its_call():
    class WithBranches(TraceBuilder):
        def attr(self, kind, config, period, more_fields=0):
            plain = super().attr(kind, config, period, more_fields | 1 << 11)
            return plain[:72] + struct.pack("<Q", 1 | 1 << 11) + plain[80:]

        def add(self, time, kind, misc, body):
            branches = struct.pack("<4Q", 1, call, program.at("copy"), 0)
            super().add(time, kind, misc, body + branches * (kind == 9))

    program = Program()
    call = program.at("flush", "serve")
    trace = WithBranches(stacks=True)
    program.binary.map_into(trace.main).work(MS, program.at("copy"))
    trace.save()
    same(stacks_in_script("--inline"), [("copy", "flush", "serve")])


def test_the_standard_library_is_no_frame_and_names_are_qualified():
    source = """#include <bits/stl_algobase.h>
    namespace shop { struct Cart { long *a, *b; volatile long n;
        __attribute__((always_inline)) long *find(long x)
        { return std::__find_if(a, b, [&](long *p) { return *p == x + n; }); } }; }
    long *serve(shop::Cart &cart) { return cart.find(3) + 1; }
    int main() {}
    """
    program = Program(name="cart.cc", source=source)
    inside = [at for at, there in program.functions.items() if "find_if" in "".join(there)]
    sample_each(program, inside)
    contains(markrec("script", "--inline").out, "find_if")
    (line,) = markrec("export", "--format=folded").out.splitlines()
    contains(line, "serve;shop::Cart::find ")


def test_a_file_without_debug_information_has_only_its_symbols():
    program = Program()
    run("strip", "--strip-debug", "program")
    (cause,) = program.causes([[program.at("spin", "compact")]])
    expect(cause, name="compact", source_file=None, source_line=None)


run_tests()
