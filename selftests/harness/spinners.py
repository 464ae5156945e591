# SPDX-License-Identifier: GPL-2.0
"""Small programs that spend their time in one function, for tests of names."""

import os
import pathlib
import re

from tap import markrec, run

# With an argument, it goes on until that file exists.
SOURCE = """
#include <time.h>
#include <unistd.h>
void NAME(void) { for (volatile int i = 0; i < 500000; i++) continue; }
int main(int argc, char **argv)
{
	do
		NAME();
	while (clock() < 15000 || (argc > 1 && access(argv[1], F_OK) && !usleep(5000)));
}
"""
SAMPLE = ("-e", "cpu-clock:u", "-F", 4000)


def use_own_cache():
    os.environ["HOME"] = os.getcwd()
    os.environ.pop("PERF_BUILDID_DIR", None)


def build(path, name, *flags):
    """The program's function is spin_NAME."""
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    flags = (f"-DNAME=spin_{name}", "-Wl,--build-id", *flags)
    run("cc", *flags, "-o", path, "-xc", "-", input=SOURCE.encode())


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).out)[1]


def names(*options):
    """The spinners that have samples."""
    return set(re.findall(r" spin_(\w+)\+", markrec("script", *options).out))
