#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every function of the C library, much of it in assembly, against objdump."""

import re

from sites import MACHINES, check_against_objdump, find_each, instructions, offsets_in, tool
from tap import run, run_tests


def sweep(machine):
    path = run(tool("gcc", machine), "-print-file-name=libc.so.6").out.strip()
    frames = run("readelf", "--debug-dump=frames,no-follow-links", path).out
    bounds = {hex(int(a, 16)): int(b, 16) for a, b in re.findall(r"pc=(\w+)\.\.(\w+)", frames)}
    listing, offset_of = instructions(path, machine), offsets_in(path)
    probed = returns = missed = 0
    for start, (targets, text) in find_each("span", path, list(bounds)).items():
        if not targets:
            assert re.search(r"note: (cannot probe \S+ in .*: \w|neither a|.* not the start)", text)
            continue
        [target] = targets
        check_against_objdump(target, listing)
        first = offset_of(int(start, 16))
        own = range(first, first + bounds[start] - int(start, 16))
        wanted = {at for at in own if listing.get(at, "").startswith("ret")}
        probed, returns = probed + 1, returns + len(wanted)
        missed += len(wanted - {site.offset for site in target.sites})

    print(f"# {machine}: {probed} of {len(bounds)} FDEs probed, {missed} of {returns} rets unused")
    assert probed > 0.85 * len(bounds) > 1000
    # Assembly has a few returns that no path from the entry reaches.
    assert missed < returns / 100


def test_each_function_is_analysed_or_refused_by_name():
    for machine in MACHINES:
        sweep(machine)


run_tests()
