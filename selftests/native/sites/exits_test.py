#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The sites of functions, against labels in assembly and against objdump."""

import pathlib
import random
import re

from sites import HERE, HOST, MACHINES, SITES, build, check_against_objdump, find, find_each
from sites import instructions, offsets_in, refused, symbols, tool
from tap import contains, run, run_tests, same

ROLES = "tail_entry|tail_return|tail_call|fall_through|return|may_leave|leave"
ORDER = ["fall_through", "tail_entry", "tail_call", "may_leave", "leave", "return", "tail_return"]
CAVEATS = {"foreign": "a tail call to free@plt", "indirect": "an indirect jump"}


def shapes(machine, *options):
    source = HERE / f"shapes_{machine}.S"
    return build("shapes.so", {}, "-shared", "-nostartfiles", source, *options, machine=machine)


def labelled_sites(path):
    wanted, offset_of = {}, offsets_in(path)
    for label, address in symbols(path).items():
        if match := re.fullmatch(rf"at_(\w+?)_({ROLES})\d*", label):
            wanted.setdefault(match[1], []).append((offset_of(address), match[2]))
    assert len(wanted) >= 12
    return wanted


def check_shapes(path, names, wanted, addresses):
    offset_of = offsets_in(path)
    answers = find_each("span", path, names)
    for function, ([target], text) in zip(wanted, answers.values()):
        exits = sorted(wanted[function], key=lambda site: (site[0], ORDER.index(site[1])))
        found = [(site.offset, site.role) for site in target.sites]
        same((function, found), (function, [(offset_of(addresses[function]), "entry"), *exits]))
        same(
            re.findall("can end in (.*), which", text), re.findall(".+", CAVEATS.get(function, ""))
        )


def test_each_way_out_has_its_site():
    linkers = {"x86_64": ["-Wl,-z,ibtplt"], "aarch64": ["-Wl,-z,force-bti"]}
    for machine in MACHINES:
        for options in [], linkers[machine]:
            path = shapes(machine, *options)
            wanted = labelled_sites(path)
            check_shapes(path, list(wanted), wanted, symbols(path))


def test_a_stripped_file_has_the_same_sites_by_address():
    for machine in MACHINES:
        pathlib.Path("map").write_text("{ global: leaf; local: *; };")
        path = shapes(machine, "-Wl,--version-script=map")
        wanted, addresses = labelled_sites(path), symbols(path)
        run(tool("strip", machine), path)
        check_shapes(path, [hex(addresses[name]) for name in wanted], wanted, addresses)

        inside = hex(addresses["plain"] + 4)
        same(refused("span", path, inside, "not the start"), [f"{addresses['plain']:#x}@shapes.so"])
        refused("span", path, hex(addresses["hot.cold"]), "cold part")
        refused("span", path, "0x1", "neither a symbol nor .eh_frame")
        refused("span", path, "plain", "is stripped")


def test_a_tail_call_names_the_entry_that_it_leads_to():
    for machine in MACHINES:
        path = shapes(machine)
        addresses, offset_of = symbols(path), offsets_in(path)
        for name, callee in ("tail", "leaf"), ("through_plt", "leaf"), ("loop", "loop"):
            [target], _ = find("span", path, name)
            calls = [site.other for site in target.sites if site.role == "tail_call"]
            same(calls, [offset_of(addresses[callee])])


def test_what_cannot_be_done_right_is_refused():
    both = {
        "table_among_code": "data among its code",
        "endless": "never returns",
        "only_foreign": "always leaves by a tail call to free@plt",
        "only_indirect": "always leaves by an indirect jump",
        "bad_entry": "which the kernel cannot probe",
    }
    own = {
        "aarch64": {"authenticated": "returns by retaa"},
        "x86_64": {
            "overlapping": "overlap",
            "undecodable": "cannot be decoded",
            "vector_entry": "an AVX instruction",
            "many_returns": "needs 257 probes, and the limit is 256",
            "to_unprobed": "always leaves by a tail call to bad_entry",
            "depth5": "always leaves by a tail call to leaf",
        },
    }
    for machine in MACHINES:
        path = shapes(machine)
        for name, reason in (both | own[machine]).items():
            suggested = refused("span", path, name, f"cannot probe {name} in", reason)
            can_be_marked = "_entry" not in name
            same(any(f"--mark {name}" in line for line in suggested), can_be_marked)
            run(SITES, "mark", path, name, status=int(not can_be_marked))
        same(refused("span", path, "only_foreign")[0], "free")


def test_a_mark_has_only_the_entry_and_warns_of_a_loop_there():
    path = shapes(HOST)
    [target], notes = find("mark", path, "plain")
    same(([site.role for site in target.sites], notes), (["entry"], ""))
    contains(find("mark", path, "loop")[1], "each turn")


def test_a_glob_skips_what_it_cannot_probe_with_one_note():
    path = shapes(HOST)
    targets, notes = find("span", path, "*switch")
    same(([target.name for target in targets], notes), (["switch", "leaf_switch"], ""))
    targets, notes = find("span", path, "ta*")
    same(([target.name for target in targets], notes.count("\n")), (["tail"], 1))
    contains(notes, "1 of the 2 functions that match ta* cannot be probed, such as table_among")
    refused("span", path, "only_*", "2 of the 2")


COMPILED = """
void risky(int), rare(int) __attribute__((cold));
int other(int);
extern "C" int catches(int n) { try { risky(n); } catch (int e) { return other(e) + 1; } return 0; }
extern "C" int unlikely(int n) { if (other(n)) { rare(n); return other(1) * n; } return 7; }
extern "C" int chooses(int n, int m)
{
    switch (n) {
    case 0: return m + 1;
    case 1: return m * 5;
    case 2: return m - 9;
    case 3: return m ^ 77;
    case 4: return m / 3;
    case 5: return m << 4;
    default: __builtin_unreachable();
    }
}
"""


def test_every_return_of_compiled_code_is_found():
    path = build("compiled.so", {"a.cc": COMPILED}, "-shared", "-fPIC")
    assert {"catches.cold", "unlikely.cold"} <= set(symbols(path))
    run("strip", "-o", "stripped.so", path)
    listing, offset_of = instructions(path), offsets_in(path)
    code = run("objdump", "-d", "--no-show-raw-insn", path).out
    for name in "catches", "unlikely", "chooses":
        parts = re.findall(rf"(?s)<{name}(?:\.cold)?>:\n(.*?)(?:\n\n|$)", code)
        returns = re.findall(r"(\w+):\tret", "\n".join(parts))
        assert len(returns) >= (6 if name == "chooses" else 1)
        for file in path, "./stripped.so":
            [target], notes = find("span", file, name)
            check_against_objdump(target, listing)
            same(
                {site.offset for site in target.sites[1:]}, {offset_of(int(a, 16)) for a in returns}
            )
            same(notes, "")


def test_damaged_files_get_an_answer_or_a_message():
    chance = random.Random(1)
    for machine in MACHINES:
        whole = pathlib.Path(shapes(machine, "-Wl,-z,max-page-size=16")).read_bytes()
        for _ in range(60):
            damaged = bytearray(whole)
            for _ in range(40):
                damaged[chance.randrange(len(whole))] = chance.choice(
                    [0, 255, chance.randrange(256)]
                )
            pathlib.Path("damaged").write_bytes(damaged)
            done = run(SITES, "span", "./damaged", "*", status=None, errors="replace")
            assert done.out if done.returncode == 0 else done.returncode == 1 and done.err, done


run_tests()
