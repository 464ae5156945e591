#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The commands of fleet.md: two hosts' rotated recordings, in a ClickHouse of the test's own."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from installed import follow, install, section
from tap import BUILD, as_json, run, run_tests, same

CLICKHOUSE = Path(os.environ["CACHE"]).resolve() / "clickhouse"
CLOCK_DATA = 29
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
HOUR_NS = 3600 * 10**9

CONFIG = """<yandex>
    <logger><level>warning</level><console>1</console></logger>
    <listen_host>127.0.0.1</listen_host>
    <tcp_port>9000</tcp_port>
    <path>./database/</path>
    <mark_cache_size>100000000</mark_cache_size>
    <users_config>{}/etc/clickhouse-server/users.xml</users_config>
</yandex>"""


def environment():
    found = install()[1]
    # The rows' times are in UTC, whatever the database's own zone.
    return found | {"TZ": "Asia/Tokyo", "PATH": f"{CLICKHOUSE}/commands:{found['PATH']}"}


def query(text, **options):
    return run("clickhouse-client", "--query", text, env=environment(), **options)


@contextlib.contextmanager
def database():
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    Path("config.xml").write_text(CONFIG.format(CLICKHOUSE))
    command = ["clickhouse-server", "--config-file=config.xml"]
    with open("log", "w") as log:
        server = subprocess.Popen(command, env=environment(), stdout=log, stderr=log)
    try:
        while query("SELECT 1", status=None).returncode:
            assert server.poll() is None, Path("log").read_text()
            time.sleep(0.1)
        yield
    finally:
        server.kill()
        server.wait()


def backdate(file, hours):
    """Moves the wall clock's reading in the file's header, as no test may set this machine's."""
    data = bytearray(file.read_bytes())
    start, size, features = struct.unpack_from("<QQ16xQ", data, 40)
    assert features >> CLOCK_DATA & 1
    earlier = (features % (1 << CLOCK_DATA)).bit_count()
    (offset,) = struct.unpack_from("<Q", data, start + size + 16 * earlier)
    (wall_ns,) = struct.unpack_from("<Q", data, offset + 8)
    struct.pack_into("<Q", data, offset + 8, wall_ns - hours * HOUR_NS)
    file.write_bytes(data)


def run_host(name, yesterday, today):
    """Runs the shop for each day, with a cut between. Returns today's file."""
    record, convert = re.findall(r"```sh\n(.*?)```", section("fleet.md", "On each host"), re.DOTALL)
    home = Path(name)
    home.mkdir()
    (home / "server").write_text(
        f"""#!/bin/sh
        {BUILD}/examples/shop {yesterday}
        sleep 1
        kill -USR2 $PPID
        until [ -e perf.data.2* ]; do sleep 0.1; done
        {BUILD}/examples/shop {today}"""
    )
    (home / "server").chmod(0o755)

    def on_host(script):
        script = f"hostname {name}\n{script}"
        run("unshare", "--uts", "bash", "-ec", script, cwd=home, env=environment())

    on_host(record)
    old, new = sorted(home.glob("perf.data.2*"))
    backdate(old, hours=30)
    on_host(convert)
    shutil.copytree(home / "rows", "rows", dirs_exist_ok=True)
    return new


def answer():
    """Returns yesterday's, today's and the growth, by host and cause, in the order printed."""
    table = follow(section("fleet.md", "Which cause grew?"), environment())
    rows = [[cell.strip() for cell in row.split("│")[1:-1]] for row in table.splitlines()[1:-1]]
    return {(host, cause): [float(figure) for figure in figures] for host, cause, *figures in rows}


def load():
    follow(section("fleet.md", "In the database"), environment())


def test_the_recipe_finds_the_cause_that_grew_and_its_host():
    run_host("web-1", "2000 lock", "4000 lock")
    recording = run_host("web-2", "2000 lock", "3000 lock discounts")
    with database():
        load()
        found = answer()
        same(query("SELECT count() FROM requests").out, "11000\n")
        load()
        same(answer(), found)

    # A busy machine adds causes of its own, and changes their order.
    grown = {key: figures for key, figures in found.items() if "load_discounts" in key[1]}
    same({host for host, _ in grown}, {"web-2"})
    report = as_json("report", "-i", recording, "--slow=request", "--above=5ms")
    causes = [each for each in report["causes"] if "load_discounts" in each["summary"]]
    extra_ns = sum(each["count"] * each["extra_ns"] for each in causes)
    yesterday, today, growth = map(sum, zip(*grown.values()))
    assert yesterday == 0 and today == growth and abs(today - extra_ns / 3000 / 1000) <= 2, found


def write_rows(host, hours_ago, *rows):
    second = time.strftime("%FT%T", time.gmtime(time.time() - hours_ago * 3600))
    common = {"hostname": host, "tid": 1, "value": "0", "threshold_ns": 5_000_000, "weight": 1}
    Path("rows").mkdir(exist_ok=True)
    with open(f"rows/{host}.{hours_ago}.jsonl", "w") as file:
        for n, row in enumerate(rows):
            print(json.dumps(common | {"wall_time": f"{second}.{n:09}Z"} | row), file=file)


def test_the_query_weighs_rows_and_claims_nothing_for_a_missing_day():
    def normal(weight):
        return {"latency_class": "normal", "weight": weight, "extra_ns": None, "cause_key": None}

    slow = {"latency_class": "slow", "cause_key": "quota", "extra_ns": 8_000_000}
    write_rows("busier", 50, slow)
    write_rows("busier", 25, slow, normal(99))
    write_rows("busier", 23, slow, slow, normal(198), {"latency_class": None, "weight": None})
    write_rows("stalled", 25, normal(1))
    write_rows("stalled", 1, slow | {"cause_key": None, "extra_ns": None, "duration_ns": 7_000_000})
    write_rows("new", 1, slow)
    with database():
        load()
        found = [(*key, *map(str, figures)) for key, figures in answer().items()]
    wanted = [
        ("stalled", "no cause", "0.0", "2000.0", "2000.0"),
        ("busier", "quota", "80.0", "80.0", "0.0"),
        ("new", "quota", "nan", "8000.0", "nan"),
    ]
    same(found, wanted)


def test_rows_without_a_time_are_refused():
    write_rows("undated", 1, {"wall_time": None})
    (script,) = re.findall(r"```sh\n(.*?)```", section("fleet.md", "In the database"), re.DOTALL)
    with database():
        done = run("bash", "-ec", script, env=environment(), status=None)
        assert done.returncode and "wall_time" in done.err, done.err


# In a network of its own, the recipe's default port can lead to no server but the test's.
if sys.argv[1:] != ["isolated"]:
    os.execvp("unshare", ["unshare", "--net", sys.executable, __file__, "isolated"])
run_tests()
