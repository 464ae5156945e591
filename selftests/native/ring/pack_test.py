#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A real recording, packed, gives its answers without the programs, and stock perf reads it."""

import os
import pathlib
import re
import shutil

from tap import BUILD, contains, markrec, run, run_tests, same

PACKED = ("-i", "perf.data.packed")
SOURCE = r"""
#include <alloca.h>
#include <perfmark.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
static inline __attribute__((always_inline)) void inner(void)
{
	for (volatile int i = 0; i < 200000; i++)
		continue;
}
__attribute__((noinline)) void middle(void)
{
	char *secret = strcpy(alloca(64), "on-the-stack");

	inner();
	__asm__ volatile("" : : "r"(secret) : "memory");
}
int main(void)
{
	for (int i = 0; i < 20 || clock() < 30000; i++) {
		perf_marker_begin("checkout", i);
		perf_marker_label("customer", "Ada");
		middle();
		usleep(100);
		perf_marker_end("checkout");
	}
}
"""
VIEWS = (
    ("script", "--inline"),
    ("report", "--span", "checkout", "--format=json"),
    ("report", "--slow", "checkout", "--format=json"),
    ("export", "--format=folded", "-o", "/dev/stdout"),
)


def record(*options):
    os.environ.update(PERF_BUILDID_DIR="/dev/null", XDG_CONFIG_HOME=os.getcwd())
    # Under the sanitizers, the library is instrumented and this program is not.
    os.environ["ASAN_OPTIONS"] = os.getenv("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    top = pathlib.Path(__file__).resolve().parents[3]
    flags = ("-O2", "-g", f"-I{top}/tools/lib", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib")
    run("cc", "-o", "app", "-xc", "-", *flags, "-lperfmark", "-ldl", input=SOURCE.encode())
    markrec("-e", "cpu-clock", "-F", 2000, *options, "--", "./app", "hunter2")


def answers(name):
    shutil.copy(name, "read.data")
    return [markrec(*view, "-i", "read.data").out for view in VIEWS]


def without_kallsyms(*words):
    hide = 'mount --bind /dev/null /proc/kallsyms && exec "$@"'
    return run("unshare", "-m", "sh", "-c", hide, "-", f"{BUILD}/bin/markrec", *words)


def test_unwound_stacks_inlined_frames_and_the_kernels_names_need_no_other_file():
    record("--call-graph", "dwarf,2048")
    before = answers("perf.data")
    assert re.search(r"\tinner.*\n\tmiddle\+.*\n\tmain\+", before[0]) and "schedule" in before[0]
    contains(markrec("pack").err, "it holds the program's marker texts, labels and command line")
    os.unlink("app")

    same(answers("perf.data.packed"), before)
    script = without_kallsyms("script", "--inline", *PACKED)
    same((script.out, script.err), (before[0], ""))
    markrec("pack", *PACKED, "-o", "again.data")
    same(answers("again.data"), before)


def test_stock_perf_reads_the_chains_and_finds_no_stack():
    record("--call-graph", "dwarf,2048")
    markrec("pack")
    assert b"on-the-stack" in pathlib.Path("perf.data").read_bytes()
    fields = ("script", "-F", "tid,time,event")
    same(run("perf", *fields, *PACKED).out, run("perf", *fields).out)
    theirs = run("perf", "script", "--no-inline", *PACKED)
    assert re.search(r" middle\+.*\n.* main\+", theirs.out)
    assert "STACK_USER" not in run("perf", "evlist", "-v", *PACKED).out
    sizes = re.findall(r"\[(0x\w+)\]: PERF_RECORD_SAMPLE", run("perf", "script", "-D", *PACKED).out)
    assert max(int(size, 16) for size in sizes) < 1024


def test_stock_perf_reads_a_redacted_file_and_finds_no_text():
    record("-g", "--keep-slow", "checkout=1us")
    markrec("pack", "--redact")
    theirs = run("perf", "script", "--header", *PACKED).out
    assert re.search(r"perfmark:marker: label 13 [a-z]{13}=[a-z]{13}\n", theirs)
    for text in "checkout", "customer", "hunter2":
        assert text not in theirs, text
        assert text.encode() not in pathlib.Path("perf.data.packed").read_bytes(), text
    (span,) = re.findall(r"span=(\w+)", theirs)
    contains(markrec("report", "--span", span, *PACKED).out, "middle")


run_tests()
