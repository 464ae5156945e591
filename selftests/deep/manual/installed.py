# SPDX-License-Identifier: GPL-2.0
"""The manual as a reader has it: with perfmark installed, and a shell to type its commands into."""

import functools
import os
import re
import tempfile
from pathlib import Path

from tap import BUILD, markrec, run

TOP = Path(__file__).resolve().parents[3]
SCRATCH = tempfile.TemporaryDirectory()


@functools.cache
def install():
    """Installs, once for a program. Returns the prefix, and an environment that finds it."""
    prefix = Path(SCRATCH.name)
    settings = [f"O={BUILD}", f"PREFIX={prefix}", f"PYTHONDIR={prefix}/python"]
    run("make", "-s", "-C", TOP, "install-python", *settings)
    # PATH has the distribution's compilers and interpreters, the oldest that we support.
    return prefix, os.environ | {
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "PYTHONPATH": f"{prefix}/python",
        "MANPATH": f"{prefix}/share/man",
    }


def verbs():
    found = re.findall(r"^  ([a-z]+)  ", markrec("--help").out.split("\nExample")[0], re.MULTILINE)
    assert {"record", "doctor"} <= set(found), found
    return found


def options_in(text):
    return set(re.findall(r"(?<![\w-])(?:--[a-z][a-z-]*|-[A-Za-z]\b)", text))


def options(*verb):
    """The options in a verb's help, or in the general help if no verb is given."""
    return options_in(markrec(*verb, "--help").out.split("\nExample")[0])


def section(guide, heading):
    text = (TOP / "Documentation" / guide).read_text()
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def follow(text, environment):
    """Saves each block that comes after "`NAME`:", runs each sh block, and returns their output."""
    for name, source in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(source)
    output = ""
    for script in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        done = run("bash", "-ec", script, env=environment, status=None)
        assert done.returncode == 0, f"{script}{done.out}{done.err}"
        output += done.out
    return output
