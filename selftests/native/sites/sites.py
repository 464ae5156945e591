# SPDX-License-Identifier: GPL-2.0
"""Runs apps/sites, and reads the same files with binutils."""

import collections
import pathlib
import platform
import re

from tap import BUILD, contains, run

HERE = pathlib.Path(__file__).resolve().parent
SITES = f"{BUILD}/tests/apps/sites"
HOST = platform.machine()
# Only an x86-64 host is given a cross compiler.
MACHINES = (HOST, "aarch64") if HOST == "x86_64" else (HOST,)

Site = collections.namedtuple("Site", "role offset other fetches")
Target = collections.namedtuple("Target", "name path sites")


def tool(name, machine=HOST):
    return f"{machine}-linux-gnu-{name}"


def build(output, sources, *options, machine=HOST):
    """The sources are texts by file name."""
    for name, text in sources.items():
        pathlib.Path(name).write_text(text)
    compiler = "g++" if any(name.endswith(".cc") for name in sources) else "gcc"
    run(tool(compiler, machine), "-O2", "-o", output, *sources, *options)
    return f"./{output}"


def parse(text):
    targets = []
    for line in text.splitlines():
        if line.startswith("target\t"):
            targets.append(Target(*line.split("\t")[1:], []))
        elif not line.startswith(("note: ", "try: ")):
            role, offset, other, *fetches = line.split()
            targets[-1].sites.append(Site(role, int(offset), int(other), fetches))
    return targets


def find(kind, where, name, *fetches, **options):
    """Returns the targets and the notes."""
    done = run(SITES, kind, where, name, *fetches, **options)
    return parse(done.out), done.err


def find_each(kind, where, names):
    """For each name, the targets and all that was printed."""
    text = run(SITES, kind, where, "-", input="\n".join([*names, ""]).encode()).out
    answers = [part.split("\n", 1) for part in re.split(r"(?m)^name\t", text)[1:]]
    assert [name for name, _ in answers] == list(names)
    return {name: (parse(rest), rest) for name, rest in answers}


def refused(kind, where, name, *parts, fetch=()):
    """Returns the suggestions."""
    message = run(SITES, kind, where, name, *fetch, status=1).err
    for part in parts:
        contains(message, part)
    return re.findall(r"(?m)^try: '?(.*?)'?(?:  \(.*\))?$", message)


def symbols(path, *options):
    listed = run("nm", "--defined-only", *options, path).out.splitlines()
    return {line.split()[2]: int(line.split()[0], 16) for line in listed}


def offsets_in(path):
    """A function from an address to its file offset."""
    pattern = r"LOAD +(\S+) (\S+) \S+ (\S+)"
    found = re.findall(pattern, run("readelf", "-lW", path).out)
    segments = [[int(number, 16) for number in segment] for segment in found]
    return lambda address: next(
        offset + address - start for offset, start, size in segments if 0 <= address - start < size
    )


def instructions(path, machine=HOST):
    """objdump's, by file offset."""
    offset_of = offsets_in(path)
    text = run(tool("objdump", machine), "-d", "--no-show-raw-insn", path).out
    found = re.findall(r"(?m)^ *([0-9a-f]+):\t(.*)$", text)
    return {offset_of(int(address, 16)): instruction for address, instruction in found}


def check_against_objdump(target, listing):
    jump = r"(bnd )?(j[a-z]+|loop[a-z]*|xbegin|b|b\.[a-z]+|[ct]bn?z)\s"
    ret = r"(repz |bnd )?ret\b"
    shapes = {"return": ret, "tail_return": ret, "tail_call": jump, "leave": r"(bnd )?(jmp|b)\s"}
    shapes["may_leave"] = r"(bnd )?(jmp +\*|br\s|ret\s)"
    for site in target.sites:
        assert site.offset in listing, f"{target.name}: {site} starts no instruction"
        instruction = listing[site.offset]
        assert re.match(shapes.get(site.role, ""), instruction), (target.name, site, instruction)
