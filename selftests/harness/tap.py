# SPDX-License-Identifier: GPL-2.0
"""For tests in Python. Each function named test_* is a test, and runs in a directory of its own."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import traceback

BUILD = os.environ["BUILD"]


def run(*words, status=0, errors="strict", **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, **options)
    done.out, done.err = done.stdout.decode(errors=errors), done.stderr.decode(errors=errors)
    assert status in (None, done.returncode), f"{words}: {done.returncode}: {done.err[-2000:]}"
    return done


def markrec(*words, **options):
    return run(f"{BUILD}/bin/markrec", *words, **options)


def as_json(*words, **options):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(markrec(*words, "--format=json", **options).out, parse_constant=refuse)


def as_csv(*words):
    text = markrec(*words, "--format=csv").out
    rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    assert len({len(row) for row in rows}) == 1
    assert len(set(rows[0])) == len(rows[0])
    return [dict(zip(rows[0], row)) for row in rows[1:]]


def spans(*options):
    """The default report's rows, by path."""
    return {row["path"]: row for row in as_json("report", *options)["spans"]}


def expect(actual, /, **wanted):
    assert {key: actual[key] for key in wanted} == wanted, f"{actual} lacks {wanted}"


def same(actual, wanted):
    assert actual == wanted, f"{actual!r} is not {wanted!r}"


def contains(text, part):
    assert part in text, f"no {part!r} in {text!r}"


def run_tests(prefix=""):
    """LEAVE_OUT is a regular expression for tests that are no part of this run."""
    tests = [
        (name, test)
        for name, test in vars(sys.modules["__main__"]).items()
        if name.startswith(f"test_{prefix}") and not re.search(os.getenv("LEAVE_OUT", "^$"), name)
    ]
    failed = False
    print("TAP version 13")
    for number, (name, test) in enumerate(tests, 1):
        verdict = "ok"
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            try:
                test()
            except Exception:
                print("# " + traceback.format_exc()[-6000:].replace("\n", "\n# "))
                verdict, failed = "not ok", True
        print(verdict, number, name.removeprefix("test_"), flush=True)
    print(f"1..{len(tests)}")
    sys.exit(failed)
