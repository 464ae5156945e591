#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""A database with a process for each session: --slow and show name the one that holds a row lock."""

import itertools
import os

from tap import BUILD, as_json, contains, expect, markrec, run, run_tests, same
from trace_builder import MS, PID, US
from waits import Scene

# A session waits for its client, for a lock and in pg_sleep() at the same place.
LATCH = ("[kernel]", "epoll_wait")
HOLD = 150 * MS
TAKE = "UPDATE accounts SET balance = 0 WHERE id = {}"
WAITERS = ("first", "second", "third")


class Database(Scene):
    """The scene's server only keeps the time."""

    def __init__(self, **options):
        super().__init__(**options)
        self.numbers = itertools.count(1)
        for name in ("holder", "other holder", *WAITERS):
            self.thread(name, pid=True).name("postgres")
        self.client = self.thread("psql", pid=True)

    def begin(self, name, sql):
        self.server.now += 50 * US
        return self.ready(name, 0, LATCH).work(US).begin("query").label("sql", sql).work(20 * US)

    def query(self, name, sql):
        self.server.now = self.begin(name, sql).work(200 * US, "execute").end("query").work(US).now
        return self.threads[name]

    def traffic(self):
        for name in WAITERS * 40:
            self.query(name, f"SELECT balance FROM accounts WHERE id = {next(self.numbers)}")
        return self

    def episode(self, hold, name="holder", take=TAKE, stack=LATCH, timeout=0):
        """Each waiter is woken by the one before. `hold` plays the holder until it lets go."""
        holder = self.query(name, take.format(next(self.numbers)))
        self.traffic()
        waiters = [self.begin(each, TAKE.format(next(self.numbers))) for each in WAITERS]
        waker = hold(self, holder)
        for waiter in waiters:
            if timeout:
                waiter.wait(timeout, *stack).work(30 * US, "check_deadlock")
            waker = self.block(waiter, waker, *stack).work(300 * US, "execute")
        for thread in waiters + [holder] * (hold not in (idles_prepared, quits)):
            thread.work(US).end("query").work(US)
        self.server.now = waker.now
        return self.traffic()

    def report(self, hold, episodes=4, **options):
        for _ in range(episodes):
            self.episode(hold, **options)
        return self.finish("query")


def hear_from_client(database, holder):
    database.server.now += HOLD
    client = database.ready("psql", HOLD).work(HOLD, "think")
    return database.block(holder, client, *LATCH).work(US)


def commit(holder):
    return holder.begin("query").label("sql", "COMMIT").work(100 * US)


def idles(database, holder):
    return commit(hear_from_client(database, holder))


def idles_again(database, holder):
    """This idling begins after the waits."""
    database.query("holder", "SELECT 1")
    return idles(database, holder)


def idles_prepared(database, holder):
    """The locks are released after the span."""
    return idles(database, holder).end("query").work(50 * US)


def quits(database, holder):
    return hear_from_client(database, holder).work(100 * US)


def sleeps(database, holder):
    database.begin("holder", "SELECT pg_sleep(0.15)").wait(HOLD, *LATCH).work(US).end("query")
    return commit(holder.work(US))


def computes(database, holder):
    database.begin("holder", f"SELECT fib({next(database.numbers)})").work(HOLD, "fib", "execute")
    return commit(holder.end("query").work(US))


def traced(report):
    return [cause for cause in report["causes"] if cause["culprit_kind"]]


def only(report):
    same(len(traced(report)), 1)
    return traced(report)[0]


def test_a_holder_that_idles_in_its_transaction():
    report = Database().report(idles)
    cause = only(report)
    expect(cause, count=12, culprit_kind="thread", culprit_thread="postgres", culprit_pid=PID + 1)
    expect(cause, culprit_state="idle", culprit_wait="[unknown] <- epoll_wait", culprit_span=None)
    expect(
        cause,
        culprit_previous_span="query",
        culprit_previous_labels="sql=" + TAKE.format("?").replace("0", "?"),
    )
    expect(cause, culprit_waking_span="query", culprit_waking_labels="sql=COMMIT")
    same(
        cause["summary"],
        f"waited for thread postgres of process {PID + 1}, which was idle outside any span, in "
        "[unknown] <- epoll_wait (after span query sql=UPDATE accounts SET balance = ? WHERE id = ?)"
        " (until span query sql=COMMIT)",
    )
    contains(" ".join(report["notes"]), "a transaction's locks")


def test_one_episode_gives_the_very_statement():
    cause = only(Database().report(idles, episodes=1))
    expect(cause, count=3, culprit_previous_labels="sql=" + TAKE.format(1))


def test_the_client_is_never_the_culprit():
    for hold, until in ((idles_again, "sql=COMMIT"), (idles_prepared, "sql=COMMIT"), (quits, None)):
        cause = only(Database(wakeups="all").report(hold))
        expect(cause, culprit_pid=PID + 1, culprit_state="idle", culprit_waking_labels=until)


def test_a_holder_that_sleeps_or_computes_in_a_statement():
    cause = only(Database().report(sleeps))
    expect(cause, count=12, culprit_pid=PID + 1, culprit_state="blocked", culprit_span="query")
    expect(cause, culprit_labels="sql=SELECT pg_sleep(0.15)", culprit_previous_span=None)
    cause = only(Database().report(computes))
    expect(cause, count=12, culprit_pid=PID + 1, culprit_state="running", culprit_function="fib")
    contains(
        cause["summary"], "in fib (span query sql=SELECT fib(?)) (until span query sql=COMMIT)"
    )


def test_each_way_to_hold_the_lock_is_a_cause():
    database = Database()
    for _ in range(2):
        database.episode(idles).episode(sleeps).episode(computes)
        database.episode(idles, take="DELETE FROM accounts WHERE id = {}")
    found = [
        (cause["count"], (cause["culprit_labels"] or cause["culprit_previous_labels"])[4:14])
        for cause in traced(database.finish("query"))
    ]
    same(
        sorted(found),
        [(6, sql) for sql in ("DELETE FRO", "SELECT fib", "SELECT pg_", "UPDATE acc")],
    )


def test_holders_in_turn_are_one_cause_with_an_example():
    database = Database().episode(idles).episode(idles, "other holder").episode(idles)
    cause = only(database.finish("query"))
    expect(cause, count=9, culprit_pid=None, culprit_top_pid=PID + 1)
    contains(cause["summary"], f"postgres of several processes, such as {PID + 1}, which was idle")


def test_everyday_contention_does_not_outvote_a_long_hold():
    def briefly(database, holder):
        return commit(holder.wait(database.server.now + 6 * MS - holder.now, *LATCH).work(US))

    database = Database().episode(idles)
    for _ in range(6):
        database.episode(briefly, "other holder")
    found = [(cause["count"], cause["culprit_pid"]) for cause in traced(database.finish("query"))]
    same(sorted(found), [(3, PID + 1), (18, PID + 2)])


def test_a_check_for_deadlocks_does_not_hide_the_holder():
    cause = only(Database().report(idles, timeout=HOLD * 3 // 4))
    expect(cause, count=12, culprit_pid=PID + 1, culprit_state="idle")


def test_a_holder_that_has_been_blocked_since_before_the_recording():
    database = Database().traffic()
    waiters = [database.begin(name, TAKE.format(1)) for name in WAITERS]
    waker = database.trace.thread(99)
    waker.pid, waker.now = waker.tid, database.server.now + HOLD
    holder = waker = commit(waker.name("postgres"))
    for waiter in waiters:
        waker = database.block(waiter, waker, *LATCH).work(300 * US).end("query")
    database.server.now = waker.now
    holder.work(US).end("query")
    cause = only(database.traffic().finish("query"))
    expect(cause, culprit_pid=PID + 99, culprit_state="blocked", culprit_waking_labels="sql=COMMIT")


def test_an_instance_without_a_value_is_known_by_its_labels():
    Database().report(sleeps, episodes=1)
    text = markrec("report", "--slow", "query", "--above", "5ms").out
    contains(text, "(3 of 4, such as sql=UPDATE accounts SET balance = 0 WHERE id = ")
    row = as_json("report", "--instances")["instances"][0]
    expect(row, sql=TAKE.format(1), runqueue_ns=0)


def test_without_stacks():
    cause = only(Database(stacks=False).report(idles))
    expect(cause, culprit_pid=PID + 1, culprit_state="idle", culprit_wait=None)


def test_an_idle_process_that_barges_in_on_a_futex_only_woke_them():
    cause = only(Database().report(idles, stack=("[kernel]", "futex_wait", "sem_wait")))
    expect(cause, culprit_kind="woken_by", culprit_previous_labels=None)


def test_a_label_that_comes_late_counts_for_its_whole_span():
    def late(database, holder):
        database.ready("holder", 0, LATCH).begin("query").work(US).wait(HOLD, *LATCH).work(US)
        return holder.label("sql", "VACUUM").label("rows", 5).label("rows", 6).work(US)

    expect(only(Database().report(late)), culprit_labels="sql=VACUUM rows=6")


def blockers():
    steps = as_json("show", "query", "--pid", PID + 5)["steps"]
    return [step for step in steps if step["step"] == "blocker"]


def test_show_names_the_holder_first():
    Database().report(idles, episodes=1)
    first = blockers()[0]
    expect(first, pid=PID + 1, state="idle", name=None, where="[unknown] <- epoll_wait")
    expect(first, previous_labels="sql=" + TAKE.format(1), waking_labels="sql=COMMIT")
    assert first["duration_ns"] > 0.95 * HOLD and "psql" not in [row["comm"] for row in blockers()]
    contains(markrec("show", "query").out, f"epoll_wait (after span query sql={TAKE.format(1)})")

    Database().report(sleeps, episodes=1)
    expect(blockers()[0], state="blocked", name="query", labels="sql=SELECT pg_sleep(0.15)")


def test_keep_slow_gives_the_same_answers():
    def answer():
        cause = only(as_json("report", "--slow", "query", "--above", "5ms"))
        return {key: cause[key] for key in cause if key.startswith("culprit_")}

    def works_in_another_span(database, holder):
        holder.work(US).begin("vacuum").label("table", "accounts")
        return commit(holder.work(database.server.now + HOLD - holder.now, "scan").end("vacuum"))

    for hold in (idles, idles_prepared, sleeps, computes, works_in_another_span):
        Database().report(hold)
        full = answer()
        assert full["culprit_labels"] or full["culprit_previous_labels"]
        os.rename("perf.data", "full.data")
        run(f"{BUILD}/tests/apps/keep_slow", "-r", "full.data", "perf.data", "query", 5 * MS)
        same((hold, answer()), (hold, full))


run_tests()
