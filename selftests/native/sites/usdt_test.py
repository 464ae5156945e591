#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""USDT probes against readelf, and the expressions that fetch arguments and variables."""

import re

from sites import HOST, MACHINES, build, find, offsets_in, refused, symbols
from tap import markrec, run, run_tests, same

PROGRAM = """
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
#define SEMAPHORE(name) __attribute__((section(".probes"))) unsigned short name##_semaphore;
SEMAPHORE(db_query__start) SEMAPHORE(db_done) SEMAPHORE(web_done)
void one(const char *text, int n) { STAP_PROBE2(db, query__start, text, n); STAP_PROBE(db, done); }
void two(int n, const char *text) { STAP_PROBE2(db, query__start, text, n); STAP_PROBE(web, done); }
int main(void) { return 0; }
"""


def handmade(arguments, machine=HOST, base=".Lbase", site="site"):
    source = f"""
        .text; .type f, %function; f: nop; site: nop; after: ret
        .section .stapsdt.base, "a"; .Lbase: .byte 0
        .bss; .zero 100000; .type count, %object; .size count, 4; count: .zero 16
        .section .note.stapsdt, "", "note"; .balign 4
        .4byte 8, 2f - 1f, 3; .asciz "stapsdt"
        1: .8byte {site}, {base}, 0; .asciz "p", "n", "{arguments}"; 2: .balign 4
    """
    return build("probe.so", {"a.s": source}, "-shared", "-nostdlib", machine=machine)


def address_read(path, site, site_address, expression):
    """What translate_user_vaddr() in the kernel's trace_uprobe.c makes of @+OFFSET."""
    same(offsets_in(path)(site_address), site.offset)
    return site_address - site.offset + int(re.search(r"@\+(-?\w+)", expression)[1], 16)


def test_sites_and_semaphores_are_file_offsets():
    first, second = ("%di", "%si") if HOST == "x86_64" else ("%x0", "%x1")
    for options in ["-pie"], ["-no-pie"], ["-s"]:
        path = build("app", {"a.c": PROGRAM}, *options)
        pattern = r"Name: query__start\s+Location: (\w+), Base: \w+, Semaphore: (\w+)"
        notes, offset_of = re.findall(pattern, run("readelf", "-n", path).out), offsets_in(path)
        wanted = [tuple(offset_of(int(number, 16)) for number in note) for note in notes]
        for name in "query__start", "query-start", "db:query-start", "query__start@app":
            [target], _ = find("usdt", path, name, "arg0", "arg1")
            same(target.name, "query__start")
            same([(site.offset, site.other) for site in target.sites], wanted)
            fetches = [site.fetches for site in target.sites]
            same(fetches, [[f"{first}:u64", f"{second}:s32"], [f"{second}:u64", f"{first}:s32"]])


def test_unclear_names_get_those_that_work():
    path = build("app", {"a.c": PROGRAM})
    same(refused("usdt", path, "done", "ambiguous"), ["usdt:db:done@app", "usdt:web:done@app"])
    for name in "query_start", "web:query__start", "query":
        same(refused("usdt", path, name, "no USDT probe is named"), ["usdt:db:query__start"])
    same(refused("usdt", path, "unlike_any"), ["markrec list usdt ./app"])
    refused("usdt", path, "query__start", "it has 2 arguments", fetch=["arg2"])


def test_list():
    path = build("app", {"a.c": PROGRAM})
    lines = [line.split(None, 1) for line in markrec("list", "usdt", path, "db:*").out.splitlines()]
    wanted = [["usdt:db:done@app", "1 site"]]
    same(lines, wanted + [["usdt:db:query__start@app", "2 sites, arg0:u64 arg1:s32"]])
    listed = markrec("list", "usdt", handmade("8f@%xmm0 -2@(%rax,%rbx)")).out
    same(listed.split()[3:], ["arg0:f64?", "arg1:s16?"])


def test_a_prelinked_file_is_adjusted_and_a_wrong_address_refused():
    for machine in MACHINES:
        path = handmade("", machine, base=".Lbase + 4096", site="site + 4096")
        [target], _ = find("usdt", path, "n")
        same(target.sites[0].offset, offsets_in(path)(symbols(path)["site"]))
        refused("usdt", handmade("", machine, site="after"), "n", "there is no nop")


def test_arguments_become_tracefs_expressions():
    cases = {
        "x86_64": {
            "8@%rax": "%ax:u64",
            "-4@%r13d": "%r13:s32",
            "2@%r8w": "%r8:u16",
            "1@%sil": "%si:u8",
            "8@%ebx": "%bx:u32",
            "%rdx": "%dx:u64",
            "-4@$5": "\\5:s32",
            "-8@$-1": "\\-1:s64",
            "4@$0x10": "\\16:u32",
            "-4@-8(%rbp)": "-8(%bp):s32",
            "8@(%rax)": "+0(%ax):u64",
            "-1@24(%rsp)": "+24(%sp):s8",
        },
        "aarch64": {
            "8@x1": "%x1:u64",
            "-4@w30": "%x30:s32",
            "8@sp": "%sp:u64",
            "-4@[sp, 16]": "+16(%sp):s32",
            "8@[x0]": "+0(%x0):u64",
            "2@[x29, #-8]": "-8(%x29):u16",
            "-4@-7": "\\-7:s32",
            "8@xzr": "\\0:u64",
        },
    }
    for machine in MACHINES:
        wanted = cases[machine]
        path = handmade(" ".join(wanted), machine)
        [target], _ = find("usdt", path, "n", *(f"arg{i}" for i in range(len(wanted))))
        same(target.sites[0].fetches, list(wanted.values()))


def test_what_tracefs_cannot_fetch_is_refused():
    cases = {
        "x86_64": {
            "8@(%rax,%rbx,8)": "index register",
            "8@count(%rax)": "index register",
            "8f@%xmm0": "floating-point",
            "8@%xmm0": "cannot read that register",
            "1@%ah": "cannot read that register",
            "4@%fs:count@tpoff": "thread-local",
            "8@$count": "address of a symbol",
            "16@%rax": "its size",
            "8@none(%rip)": "no such variable",
            "8@4(%rax": "syntax",
        },
        "aarch64": {"8@[x0, x1, lsl 3]": "index register", "8@d0": "cannot read that register"},
    }
    for machine in MACHINES:
        reasons = cases[machine]
        path = handmade(" ".join(reasons), machine)
        for index, reason in enumerate(reasons.values()):
            refused(
                "usdt", path, "n", f"cannot read arg{index} of n", reason, fetch=[f"arg{index}"]
            )


def test_an_argument_in_a_variable_is_read_at_its_address():
    cases = {
        "x86_64": {"4@count(%rip)": 0, "4@8+count(%rip)": 8, "4@count+4(%rip)": 4, "4@count": 0},
        "aarch64": {"4@[x0, #:lo12:count+4]": 4},
    }
    for machine in MACHINES:
        wanted = cases[machine]
        path = handmade(" ".join(wanted), machine)
        [target], _ = find("usdt", path, "n", *(f"arg{i}" for i in range(len(wanted))))
        [site], addresses = target.sites, symbols(path)
        read = [address_read(path, site, addresses["site"], fetch) for fetch in site.fetches]
        same(read, [addresses["count"] + distance for distance in wanted.values()])


VARIABLES = """
const char *query = "x";
short depth;
char buffer[100];
__thread int mine;
int main(void) { return depth; }
"""


def test_variables():
    for option in "-pie", "-no-pie":
        path = build("app", {"a.c": VARIABLES}, option)
        [target], _ = find("mark", path, "main", "query", "depth")
        [site], addresses = target.sites, symbols(path)
        read = [address_read(path, site, addresses["main"], fetch) for fetch in site.fetches]
        same(read, [addresses["query"], addresses["depth"]])
        same([fetch.split(":")[1] for fetch in site.fetches], ["u64", "u16"])
    refused("mark", path, "main", "it has 100 bytes", fetch=["buffer"])
    refused("mark", path, "main", "thread-local", fetch=["mine"])
    same(refused("mark", path, "main", "no such variable", fetch=["querry"]), ["query"])


def test_a_librarys_variable_is_read_where_the_library_reads_it():
    path = build("lib.so", {"a.c": VARIABLES}, "-shared", "-fPIC")
    [target], _ = find("mark", path, "main", "depth")
    [site] = target.sites
    slot = re.search(r"(?m)^(\w+) .*GLOB_DAT.* depth", run("readelf", "-rW", path).out)[1]
    assert re.fullmatch(r"\+0\(@\+\w+\):u16", site.fetches[0])
    same(address_read(path, site, symbols(path)["main"], site.fetches[0]), int(slot, 16))


run_tests()
