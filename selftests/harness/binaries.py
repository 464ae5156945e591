# SPDX-License-Identifier: GPL-2.0
"""Programs for a built recording to map. Binutils says what is at each of their addresses."""

import os
import pathlib
import re

from tap import run

BIAS = 0x5500_0000_0000


class Binary:
    def __init__(self, path):
        self.path = os.path.abspath(path)
        notes = run("readelf", "-lnW", path).out
        self.build_id = bytes.fromhex("".join(re.findall(r"Build ID: (\w+)", notes)))
        code = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", notes)[-1]
        self.offset, start, self.size = (int(number, 16) for number in code)
        self.start = BIAS + start

    @classmethod
    def compile(cls, name, source, *flags):
        pathlib.Path(name).write_text(source)
        compiler = "g++" if name.endswith(".cc") else "gcc"
        run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, name, "-o", "program")
        return cls("program")

    def map_into(self, thread):
        return thread.map(self.start, self.size, self.path, self.offset, self.build_id)

    def symbol(self, name):
        return BIAS + int(re.search(rf"(\w+) [tT] {name}\n", run("nm", self.path).out)[1], 16)

    def instructions(self):
        """Each one's address, and the functions there from the innermost, without parameters."""
        listing = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", self.path).out
        addresses = re.findall(r"^ +([0-9a-f]+):\t", listing, re.M)
        found = run("addr2line", "-afiC", "-e", self.path, *addresses).out
        return {
            BIAS + int(lines[0], 16): tuple(name.split("(")[0] for name in lines[1::2])
            for lines in (each.splitlines() for each in ("\n" + found).split("\n0x")[1:])
        }
