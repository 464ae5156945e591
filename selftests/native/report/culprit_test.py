#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--slow names who the slow requests waited for, and nobody where the recording does not show it."""

import itertools
import pathlib
import random

import waits
from tap import as_json, contains, expect, run_tests, same, spans
from trace_builder import MS, PID, US
from waits import CONDITION, LOCK, LONG, LOOPBACK, READ, Scene

HEADLINES = {
    waits.lock_holder: "waited for thread compactor, in merge_tables (span compaction)",
    waits.convoy: "waited for thread flusher, in write_pages (span flush)",
    waits.back_end: ", in slow_query (span query)",
    waits.sleeping_holder: "waited for thread logger, which was blocked in [unknown] <- fsync",
    waits.timer: "; woken by a timer",
    waits.preemption: "preempted by thread hog, in encode",
    waits.quota: "throttled by their cgroup's CPU quota",
    waits.steal: "the hypervisor took their CPU (steal time)",
    waits.own_work: "on the CPU in reload",
}


def only(report):
    same(len(report["causes"]), 1)
    return report["causes"][0]


def notes(report):
    return "\n".join(report["notes"])


def test_a_locks_holder_is_named_in_new_fields():
    cause = only(Scene().play(waits.lock_holder))
    expect(cause, kind="wait", count=14, summary=HEADLINES[waits.lock_holder])
    expect(cause, culprit_kind="thread", culprit_thread="compactor", culprit_span="compaction")
    expect(cause, culprit_function="merge_tables", culprit_pid=PID, culprit_tid=PID + 1)
    expect(cause, culprit_ns=LONG - 100 * US, extra_runqueue_ns=5 * US)


def test_each_cause_alone_and_every_pair():
    for causes in [*zip(HEADLINES), *itertools.combinations(HEADLINES, 2)]:
        found = Scene().play(*causes, requests=240)["causes"]
        headlines = [cause["summary"] for cause in found]
        same((headlines, len(found)), (headlines, len(causes)))
        for cause in causes:
            contains("\n".join(headlines), HEADLINES[cause])


def test_loopback_is_its_sender_and_any_other_softirq_is_nobody():
    for kernel, irq, kind in (
        (LOOPBACK, "soft", "thread"),
        (LOOPBACK[:2] + ("irq_exit_rcu", "asm_common_interrupt"), "soft", "network"),
        (LOOPBACK[:2] + ("irq_exit_rcu", "__dev_queue_xmit"), "soft", "network"),
        (LOOPBACK[:2] + ("run_ksoftirqd",), "soft", "network"),
        (("blk_update_request",), "hard", "disk"),
        (("rcu_core",), "hard", "interrupt"),
        ((), "soft", None),
    ):
        cause = only(Scene().play(lambda scene: waits.back_end(scene, kernel, irq)))
        expect(cause, culprit_kind=kind, culprit_thread="db" if kind == "thread" else None)
        if kind == "thread":
            contains(cause["summary"], f"thread db of process {PID + 1},")


def test_a_wait_that_times_out_and_is_retried_has_the_last_waker():
    def gil(scene):
        hog = scene.ready("batch").work(LONG, "evaluate")
        for _ in range(3):
            scene.server.wait(5 * MS, *CONDITION).work(10 * US)
        scene.block(scene.server, hog, *CONDITION)

    expect(only(Scene().play(gil)), culprit_thread="batch", culprit_function="evaluate")


def test_a_sleep_before_a_short_wait_is_not_the_wakers():
    def sleep(scene):
        other = scene.ready("other").work(LONG + 200 * US, "unrelated")
        scene.block(scene.server.wait(LONG, "[kernel]", "usleep"), other, *LOCK)

    report = Scene().play(sleep)
    expect(only(report), culprit_kind=None)
    contains(notes(report), "--wakeups=all")
    assert "--wakeups" not in notes(Scene(wakeups="all").play(sleep))


def test_a_waker_that_is_always_busy_only_woke_them():
    def tick(scene):
        ticker = scene.thread("ticker")
        ticker.work(scene.server.now + LONG - ticker.now, "poll_devices")
        scene.block(scene.server, ticker, *CONDITION)

    cause = only(Scene().play(tick))
    expect(cause, culprit_kind="woken_by", culprit_thread="ticker", culprit_function=None)
    contains(cause["summary"], "; woken by thread ticker")


def test_a_stranger_is_named_as_the_waker():
    def stranger(scene):
        outsider = scene.trace.thread(500)
        outsider.pid, outsider.now = outsider.tid, scene.server.now + LONG
        scene.block(scene.server, outsider.name("sshd"), *READ)

    cause = only(Scene(wakeups="all").play(stranger))
    expect(cause, culprit_kind="woken_by", culprit_thread="sshd", culprit_pid=PID + 500)


def test_a_servers_idle_wait_is_not_followed_to_another_client():
    def late(scene):
        client = scene.ready("client").work(LONG, "think")
        database = scene.block(scene.ready("db", MS, pid=True), client, *READ).work(50 * US)
        scene.block(scene.server, database, *READ)

    assert only(Scene().play(late))["culprit_thread"] != "client"


def test_what_every_request_waits_for_is_not_the_culprit():
    scene = Scene()
    for number in range(300):
        with scene.server.work(30 * US).span("request") as server:
            usual = scene.ready("db").work(10 * MS, "query")
            scene.block(server, usual, *READ).work(50 * US)
            if number % 30 == 29:
                scene.block(server, scene.ready("auth").work(6 * MS, "verify"), *READ).work(US)
    expect(only(scene.finish(above="12ms")), culprit_thread="auth", culprit_function="verify")


def test_one_thread_with_two_kinds_of_work_is_two_causes():
    def holding(function):
        return lambda scene: scene.block(
            scene.server, scene.ready("janitor").work(LONG, function, "main"), *LOCK
        )

    found = Scene().play(holding("sweep"), holding("rehash"))["causes"]
    same(sorted(cause["culprit_function"] for cause in found), ["rehash", "sweep"])


def test_a_few_long_waits_do_not_name_the_work_for_all():
    def hold(scene):
        is_long = next(turns) in (3, 9)
        holder = scene.ready("janitor")
        holder.work(20 * LONG if is_long else LONG, "reindex" if is_long else "sweep", "main")
        scene.block(scene.server, holder, *LOCK)

    turns = itertools.count()
    found = Scene().play(hold)["causes"]
    same(
        {cause["culprit_function"]: cause["count"] for cause in found}, {"sweep": 12, "reindex": 2}
    )


def test_threads_with_one_name_are_told_apart_by_where_they_wait():
    def blocked_in(site):
        return lambda scene: scene.block(
            scene.server, scene.ready("pool").wait(LONG, "[kernel]", site).work(US), *LOCK
        )

    def running(scene):
        scene.block(scene.server, scene.ready("pool").work(LONG, "sweep"), *LOCK)

    found = Scene().play(blocked_in("fsync"), blocked_in("connect"), running, every=60)["causes"]
    work = [(cause["culprit_function"] or cause["culprit_wait"]).split()[-1] for cause in found]
    same(sorted(work), ["connect", "fsync", "sweep"])


def test_a_function_with_a_sliver_of_the_time_is_not_named():
    def in_the_kernel(scene):
        holder = scene.ready("loader").work(LONG, "[kernel]").work(2 * MS, "log_line")
        scene.block(scene.server, holder, *LOCK)

    cause = only(Scene(user_only=True).play(in_the_kernel))
    expect(cause, culprit_thread="loader", culprit_function=None)


def test_the_last_reader_only_woke_the_writer():
    def last_reader(scene):
        poller = scene.ready("poller", 2 * MS).wait(LONG, "[kernel]", "nanosleep").work(100 * US)
        scene.block(scene.server, poller, "[kernel]", "futex_wait", "pthread_rwlock_wrlock")

    expect(only(Scene().play(last_reader)), culprit_kind="woken_by", culprit_thread="poller")


def test_the_next_requests_wait_is_no_retry():
    def time_out(scene):
        other = scene.ready("replica").work(LONG + MS, "own_batch")
        scene.server.wait(LONG, *CONDITION).work(US).end("request").begin("request").work(US)
        scene.block(scene.server, other, *CONDITION)

    expect(only(Scene().play(time_out)), culprit_kind=None)


def test_one_tick_of_steal_time_explains_nothing():
    def in_the_kernel(scene):
        now = scene.server.work(15 * MS, "[kernel]").now
        scene.trace.system_gauge("steal", now - 9 * MS, now + MS, 10 * MS)

    expect(only(Scene(user_only=True).play(in_the_kernel)), culprit_kind=None)


def test_a_process_that_had_the_cpu_was_not_throttled():
    def both(scene):
        waits.preemption(scene)
        now = scene.server.now
        scene.trace.system_gauge("throttled", now - MS, now + MS, LONG, PID)

    expect(only(Scene().play(both)), culprit_kind="cpu", culprit_thread="hog")


def test_a_wait_behind_thousands_of_jobs_is_estimated():
    def backlog(scene):
        holder = scene.ready("batch")
        for number in range(1000):
            holder.begin("row").work(80 * US, "insert").end("row").work(20 * US, "next_row")
        scene.block(scene.server, holder, *LOCK)

    cause = only(Scene(period=333 * US).play(backlog, requests=200))
    expect(cause, culprit_function="insert", culprit_span="row")
    assert abs(cause["culprit_ns"] - 100 * MS) < MS


def test_a_complete_span_that_ends_in_the_far_future():
    scene = Scene()
    for number in range(100):
        thread = scene.server.work(MS)
        thread.emit(
            "span", number, "queued", thread.now - US, thread.now if number else 2**64 - 1
        )
    same(scene.finish("queued")["spans"][0]["slow"], 1)


def test_the_wait_for_a_cpu_after_a_wake_up_is_a_part_of_blocked():
    def crowded(scene):
        waker = scene.ready("client").work(200 * US)
        hog = scene.thread("hog")
        hog.cpu = scene.server.cpu
        hog.wait(scene.server.now + 1 - hog.now).work(LONG, "encode")
        scene.block(scene.server, waker, *READ, runqueue=LONG)

    cause = only(Scene().play(crowded))
    expect(cause, kind="wait", culprit_kind="cpu", extra_runqueue_ns=LONG)
    same(cause["summary"], "waited for a CPU after a wake-up, behind thread hog, in encode")
    expect(spans()["request"], runqueue_ns=14 * LONG, blocked_ns=14 * (LONG + 100 * US))
    same(
        max(row["runqueue_ns"] or 0 for row in as_json("report", "--instances")["instances"]), LONG
    )


def test_preemption_on_top_of_a_wait_does_not_hide_its_culprit():
    def both(scene):
        waits.lock_holder(scene)
        scene.server.work(US).wait(30 * MS, preempted=True)

    for wakeups in (True, False):
        cause = only(Scene(wakeups=wakeups).play(both))
        expect(cause, kind="wait", culprit_thread="compactor")


def test_a_short_wait_does_not_hide_a_long_preemption():
    def both(scene):
        scene.server.wait(21 * MS, preempted=True).work(US).wait(3 * MS)

    expect(only(Scene().play(both)), kind="preempted")


def test_another_processs_quota_explains_nothing():
    def throttle_other(scene):
        now = scene.server.wait(LONG, preempted=True).now
        scene.trace.system_gauge("throttled", now - MS, now + MS, LONG, PID + 99)

    expect(only(Scene().play(throttle_other)), summary="preempted by other tasks")


def test_without_wake_ups_a_coincidence_is_named_as_one():
    for stacks in (True, False):
        report = Scene(wakeups=False, stacks=stacks).play(waits.lock_holder)
        expect(only(report), culprit_kind="coincidence")
        contains(only(report)["summary"], "blocked while thread compactor ran merge_tables (span")
        contains(notes(report), "coincidence")


def test_threads_that_are_busy_anyway_are_no_coincidence():
    def sleep(scene):
        scene.server.wait(LONG + chance.randrange(MS), "[kernel]", "usleep")

    for seed in range(20):
        chance, scene = random.Random(seed), Scene(wakeups=False)
        periodic, varied = scene.thread("periodic"), scene.thread("varied")
        for _ in range(40):
            periodic.wait(chance.randrange(60 * MS)).begin("job").work(LONG, "job").end("job")
            varied.work(chance.randrange(2 * LONG), chance.choice("fgh"))
        report = scene.play(sleep)
        same((seed, only(report)["culprit_kind"]), (seed, None))
        contains(notes(report), "--wakeups=own")


def test_a_record_at_the_end_of_time():
    """A thread without samples then seems to run until the time that stands for no sample."""
    scene = Scene(wakeups=False, period=10**12)
    other = scene.thread("other").wait(MS)
    for number in range(40):
        with scene.server.span("request", number) as server:
            server.wait(LONG if number > 36 else MS)
    other.now = 2**64 - 1
    other.mark("damaged time")
    scene.trace.save()
    expect(only(as_json("report", "--slow", "request", "--above", "5ms")), culprit_kind=None)


def test_a_tail_sampled_file_of_release_0_1_lacks_the_other_threads():
    Scene().play(waits.lock_holder)
    file = pathlib.Path("perf.data")
    version = b"markrec 0; selection above_ns=1 slow=1 normal=1 kept=1 span=r"
    file.write_bytes(file.read_bytes().replace(b"markrec 0".ljust(len(version), b"\0"), version))
    report = as_json("report", "--slow", "request", "--above", "5ms")
    expect(only(report), culprit_kind=None)
    contains(notes(report), "dropped the other threads")


def queue(report_wait):
    """One worker, one job in fifty of which holds up those behind it."""
    scene = Scene(wakeups=False)
    client, worker = scene.server, scene.thread("worker")
    for number in range(1, 501):
        sent = client.wait(2 * MS, *READ).now
        if not report_wait:
            client.emit("async_begin", number, "request")
        worker.wait(max(sent + 20 * US - worker.now, 0), *READ)
        if report_wait:
            worker.emit("span", number, "queued", sent, worker.now).begin("request")
        else:
            worker.context(number)
        worker.work(LONG * (number % 50 == 0), "rebuild_index").work(100 * US, "reply")
        if report_wait:
            worker.end("request")
        else:
            worker.context(0).emit("async_end", number, "request")
    return scene.finish("queued" if report_wait else "request")["causes"]


def test_the_job_ahead_in_a_queue():
    for report_wait, opening in (
        (False, "waited while thread worker, which took them up,"),
        (True, "meanwhile thread worker, which reported them,"),
    ):
        cause = queue(report_wait)[0]
        expect(cause, culprit_kind="queue", summary=f"{opening} ran rebuild_index (span request)")
        assert cause["count"] >= 60


run_tests()
