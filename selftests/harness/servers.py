# SPDX-License-Identifier: GPL-2.0
"""Runs Debian's own servers in a guest, and records them with the commands of the recipes."""

import contextlib
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import time

RECIPES = pathlib.Path(__file__).resolve().parents[2] / "Documentation/recipes.md"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}

# Unlike a test's own directory, any user can reach it.
HOME = pathlib.Path(tempfile.mkdtemp(dir="/run"))
HOME.chmod(0o1777)


def unpack(*paths):
    """Copies these from the packages' tree, which may lie where only root can read."""
    for path in paths:
        shutil.copytree(pathlib.Path(os.environ["SERVERS"], path), HOME / path, symlinks=True)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, f"{process.args} ended with {process.returncode}"
        time.sleep(0.05)


def recipe(part):
    """The one command of the recipes that has that part."""
    lines = RECIPES.read_text().replace("\\\n", "").splitlines()
    (command,) = [line for line in lines if re.match(r"markrec -g ", line) and part in line]
    return command


@contextlib.contextmanager
def recording(command, is_ready):
    """Runs a shell's command for markrec in the background, and ends it as Ctrl-C would."""
    with open("markrec.log", "w+") as log:
        recorder = subprocess.Popen(["bash", "-c", f"exec {command}"], stderr=log)
        try:
            wait_until(is_ready, recorder)
            yield
        finally:
            recorder.send_signal(signal.SIGINT)
            status = recorder.wait()
            log.seek(0)
            assert status == 0, log.read()


def has_recorded(text, times=1):
    file = pathlib.Path("perf.data")
    return file.exists() and file.read_bytes().count(text) >= times
