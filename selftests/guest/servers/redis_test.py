#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Debian's Redis, with a span for each turn of its event loop, from two tracepoints."""

import os
import subprocess

from servers import HOME, has_recorded, recipe, recording, unpack, wait_until
from tap import as_json, contains, expect, run, run_tests, same

SOCKET = HOME / "redis.sock"
SCANS, GETS = 8, 200


def ask(*words, **options):
    return run("redis-cli", "-s", SOCKET, *words, **options).out


def start_server():
    unpack("usr/bin")
    os.environ["PATH"] += f":{HOME}/usr/bin"
    options = ["--port", "0", "--unixsocket", SOCKET, "--save", "", "--enable-debug-command", "yes"]
    server = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
    wait_until(lambda: "PONG" in ask("PING", status=None), server)
    ask("DEBUG", "POPULATE", 100_000)
    return server


def first_cause(*options):
    script = "KEYS *nothing*\n" + "".join(f"GET key:{n}\n" for n in range(GETS))
    command = " ".join([recipe("sys_exit_epoll_wait"), *options])
    with recording(command, lambda: has_recorded(b"turn\0", 3)):
        same(ask(input=(script * SCANS).encode()).count("value:"), GETS * SCANS)
    # The recorder shares the one CPU, and may take half of it during a KEYS.
    report = as_json("report", "--slow", "turn", "--ignore-preemption")
    assert report["spans"][0]["count"] > GETS * SCANS, report
    return report["causes"][0]


def test_keys_among_gets():
    """The code without symbols is a cause only if it has few of the GETs' samples."""
    cause = first_cause()
    contains(cause["summary"].partition(", beside ")[2], "keysCommand")
    assert cause["count"] >= SCANS, cause


def test_whole_stacks_make_the_command_the_cause():
    expect(first_cause("--call-graph dwarf"), kind="function", name="keysCommand", count=SCANS)


SERVER = start_server()
run_tests()
