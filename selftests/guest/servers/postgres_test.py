#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Debian's PostgreSQL under pgbench, recorded through its own USDT probes and without the module."""

import collections
import os
import pathlib
import subprocess
import time

from servers import HOME, NOBODY, has_recorded, recipe, recording, unpack, wait_until
from tap import as_json, contains, expect, markrec, run, run_tests, same

CLIENTS, TRANSACTIONS = 4, 150
DATA = HOME / "data"
# It is of the same kind as one of pgbench's own statements.
TAKE = "UPDATE pgbench_branches SET bbalance = bbalance + 0 WHERE bid = 1;"
SLEEP = "SELECT pg_sleep(0.3);"
COMPUTE = "SELECT length(factorial(6000)::text);"


def start_server():
    unpack("usr/lib/postgresql", "usr/share/postgresql")
    (binaries,) = HOME.glob("usr/lib/postgresql/*/bin")
    os.environ.update(PATH=f"{binaries}:{os.environ['PATH']}", PGHOST=str(HOME), PGUSER="postgres")
    # Without a zone, initdb reads them all.
    os.environ["TZ"] = "UTC"
    run("initdb", "-N", "--no-locale", "-Atrust", "-Upostgres", DATA, cwd=HOME, **NOBODY)
    settings = ["listen_addresses=", "fsync=off", "autovacuum=off", "jit=off"]
    words = ["postgres", "-D", DATA, "-k", HOME, *(f"--{setting}" for setting in settings)]
    server = subprocess.Popen(words, cwd=HOME, stderr=subprocess.DEVNULL, **NOBODY)
    wait_until(lambda: run("psql", "-Xc", "", status=None).returncode == 0, server)
    run("pgbench", "-iq")
    return server


class Session:
    """It connects before markrec starts, so only --children finds it."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.psql = subprocess.Popen(["psql", "-XAt", "-vON_ERROR_STOP=1"], **pipes)
        self.pid = int(self.ask("SELECT pg_backend_pid();"))

    def ask(self, sql):
        print(sql, file=self.psql.stdin, flush=True)
        return self.psql.stdout.readline()

    def record(self, command):
        os.symlink(DATA / "postmaster.pid", "postmaster.pid")
        return recording(command, lambda: self.ask("SELECT 'ready';") and has_recorded(b"'ready'"))

    def hold_lock(self, bench, hold):
        """Takes the row that every transaction of pgbench needs, once some have gone through."""
        count = "SELECT count(*) FROM pgbench_history;"
        before = int(self.ask(count))
        wait_until(lambda: int(self.ask(count)) > before + 5 * CLIENTS, bench)
        self.ask("BEGIN;")
        self.ask(TAKE)
        self.ask(hold) if isinstance(hold, str) else time.sleep(hold)
        self.ask("COMMIT;")


def pgbench(*options):
    words = ["pgbench", "-n", f"-c{CLIENTS}", f"-t{TRANSACTIONS}", *options]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


def finish(bench):
    count = CLIENTS * TRANSACTIONS
    contains(bench.communicate()[0], f"actually processed: {count}/{count}")


def play(command, holds, *options):
    """Returns the holder's pid."""
    session = Session()
    with session.record(command):
        bench = pgbench(*options)
        for hold in holds:
            session.hold_lock(bench, hold)
        finish(bench)
    session.psql.communicate()
    return session.pid


def causes():
    return as_json("report", "--slow", "query")["causes"]


def held_up(holder):
    """The causes of the long waits, by the holder's state. No other session may get the blame."""
    found = [cause for cause in causes() if cause["culprit_kind"] and cause["max_ns"] > 200e6]
    for cause in found:
        expect(cause, culprit_kind="thread", culprit_thread="postgres", culprit_pid=holder)
        contains(cause["summary"], f"waited for thread postgres of process {holder},")
        assert cause["count"] >= CLIENTS, cause
    return {cause["culprit_state"]: cause for cause in found}


def check_idle(cause):
    expect(cause, culprit_previous_labels=f"sql={TAKE}", culprit_waking_labels="sql=COMMIT;")
    contains(cause["culprit_wait"], "epoll_wait")
    contains(cause["summary"], "which was idle outside any span")


def instances(holder):
    """Those of pgbench."""
    return [row for row in as_json("report", "--instances")["instances"] if row["pid"] != holder]


def check_count(rows):
    """Each transaction has seven statements. Before them, pgbench asks two questions."""
    same({(row["name"], row["status"]) for row in rows}, {("query", "ok")})
    counts = collections.Counter(" ".join(row["sql"].split()[:2]) for row in rows)
    same(sorted(counts.values()), [1, 1] + [CLIENTS * TRANSACTIONS] * 7)


def test_the_session_that_holds_a_row_lock_and_what_it_does():
    # The idling outlasts deadlock_timeout, at which every waiter wakes up once.
    holder = play(recipe("query__start"), [1.5, SLEEP, COMPUTE])
    check_count(instances(holder))
    found = held_up(holder)
    same(sorted(found), ["blocked", "idle", "running"])
    check_idle(found["idle"])
    expect(found["blocked"], culprit_span="query", culprit_labels=f"sql={SLEEP}")
    expect(found["running"], culprit_span="query", culprit_labels=f"sql={COMPUTE}")
    expect(causes()[0], culprit_pid=holder, culprit_state="idle")
    contains(markrec("show", "query").out, f"process {holder}, which was idle outside any span")


def test_prepared_statements():
    holder = play(recipe("query__execute__start"), [0.3], "-Mprepared")
    check_idle(held_up(holder)["idle"])
    # A statement that returns no rows passes the probes again, inside its own span.
    rows = [row for row in instances(holder) if not row["depth"]]
    check_count(rows)
    assert "UPDATE pgbench_tellers SET tbalance = tbalance + $1 WHERE tid = $2;" in {
        row["sql"] for row in rows
    }


def test_keep_slow_keeps_the_statement_before_the_idling():
    holder = play(recipe("query__start") + " --keep-slow query=100ms", [0.3])
    check_idle(held_up(holder)["idle"])


def test_a_slow_kind_of_statement():
    scan = "SELECT count(*) FROM pgbench_accounts WHERE aid < 20000 AND abalance + aid = {};"
    pathlib.Path("scan.sql").write_text("\\set n random(-9999, 9999)\n" + scan.format(":n"))
    mix = ["-bselect-only@49", "-fscan.sql@1", "--random-seed=1"]
    # With one client, the statements do not take the one CPU from each other.
    play(recipe("query__start"), [], *mix, "-c1", f"-t{CLIENTS * TRANSACTIONS}")
    kind = "sql=" + scan.format("?").replace("20000", "?")
    report = as_json("report", "--slow", "query")
    row = next(row for row in report["evidence"] if row["name"] == kind)
    expect(row, rank=1, kind="label", touched=report["causes"][0]["count"])
    contains(row["example"], "aid < 20000")
    contains(report["causes"][0]["summary"], "sql=SELECT count(*) FROM pgbench_accounts")


SERVER = start_server()
run_tests()
