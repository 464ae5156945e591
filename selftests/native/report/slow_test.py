#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""report --slow on a model of a server, where each cause and all the noise are known."""

import random

from trace_builder import MS, SAMPLING_EVENT, US, TraceBuilder
from tap import as_csv, as_json, contains, expect, markrec, run_tests, same

CLAIMS = {"function", "kernel", "faults", "wait", "span", "label", "marker"}


def extra_function(thread):
    thread.work(8 * MS, "reindex", "serve")


def lock_wait(thread):
    thread.wait(10 * MS, "futex", "take_lock", "serve")


def disk_wait(thread):
    thread.wait(20 * MS, "fsync", "log", "serve")


def fault_burst(thread):
    thread.work(9 * MS, "[kernel]", "grow", "serve", page_faults=3000)


def big_customer(thread):
    thread.label("customer", "whale").work(6 * MS, "parse", "serve")
    thread.work(6 * MS, "render", "serve")


def server(*troubles, seed=1, count=2000, usual=400 * US, every=250, **options):
    """Each request's work varies, and now and then the whole machine slows down for a while."""
    chance, trace = random.Random(seed), TraceBuilder(
        counters=["page-faults"] * options.pop("faults", 0), **options
    )
    thread, slowed = trace.main, 0
    for n in range(count):
        slowed = chance.randrange(15) if chance.random() < 0.002 else max(slowed - 1, 0)
        scale = chance.lognormvariate(0, 0.15) * (1.8 if slowed else 1)
        with thread.span("request", n):
            thread.label("customer", chance.choice("abcde")).label("batch", n // 50)
            with thread.span("parse"):
                thread.work(int(usual * scale * chance.uniform(0.4, 0.6)), "parse", "serve")
            if n % every % 17 == 0 and n % every // 17 < len(troubles):
                troubles[n % every // 17](thread)
            if chance.random() < 0.001:
                thread.wait(chance.randrange(5 * usual), preempted=True)
            with thread.span("render"):
                thread.work(int(usual * scale / 2), "render", "serve")
        thread.work(chance.randrange(usual // 2), "accept")
    trace.save()


def slow(*options):
    return as_json("report", "--slow", "request", *options)


def claims(report):
    found = [cause for cause in report["causes"] if cause["kind"] in CLAIMS]
    return [(cause["kind"], cause["name"], cause["count"]) for cause in found]


def evidence(report, rank=1):
    return [row for row in report["evidence"] if row["rank"] == rank]


def test_an_extra_function_leads_and_its_callers_do_not():
    for stacks in (False, True):
        server(extra_function, stacks=stacks)
        report = slow()
        same(claims(report), [("function", "reindex", 8)])
        lead, *_, remainder = evidence(report)
        expect(lead, name="reindex", touched=8, in_normal=0, extra=8 * MS)
        assert abs(remainder["share"]) < 0.1 and remainder["name"] == "unexplained"
        assert "serve" not in [row["name"] for row in report["evidence"]]


def test_the_caller_leads_when_its_time_is_spread_over_others():
    def spread(thread):
        for leaf in ("copy", "hash", "sort", "free"):
            thread.work(2 * MS, leaf, "checkpoint", "serve")

    server(spread, stacks=True)
    same(claims(slow()), [("function", "checkpoint", 8)])


def test_waits_are_told_apart_by_their_stacks():
    server(lock_wait, disk_wait, stacks=True)
    wanted = [("wait", "fsync <- log <- serve", 8), ("wait", "futex <- take_lock <- serve", 8)]
    same(claims(slow()), wanted)
    expect(evidence(slow())[0], extra=20 * MS)


def test_without_stacks_a_wait_has_its_span():
    server(lock_wait)
    same(claims(slow()), [("wait", "span 'request'", 8)])
    contains(" ".join(slow()["notes"]), "record with -g")


def test_page_faults_are_found_by_their_counter():
    for user_only in (False, True):
        server(fault_burst, faults=1, user_only=user_only)
        same(claims(slow()), [("faults", "page faults", 8)])
        expect(evidence(slow())[0], kind="counter", name="page-faults", in_slow=3000, in_normal=0)


def test_time_that_no_sample_saw_is_unexplained():
    server(lambda thread: thread.work(9 * MS, "[kernel]"), user_only=True)
    report = slow("--above", "5ms")
    same(claims(report), [])
    assert evidence(report)[-1]["share"] > 0.9
    contains(" ".join(report["notes"]), "The kernel was not sampled")


def test_a_customer_with_more_data_is_found_by_its_label():
    server(big_customer)
    same(claims(slow()), [("label", "customer=whale", 8)])
    expect(evidence(slow())[0], name="customer=whale", touched=8, normal_touched_share=0)


def test_a_numeric_label_is_found_by_its_magnitude():
    sizes = iter(range(70_000, 80_000))
    server(lambda thread: thread.label("bytes", next(sizes)).work(MS, "parse").work(MS, "render"))
    same(claims(slow("--above", "2ms")), [("label", "bytes=65536..131071", 8)])


def test_without_a_label_it_is_the_same_code_and_no_cause():
    server(lambda thread: thread.work(6 * MS, "parse", "serve").work(6 * MS, "render", "serve"))
    report = slow("--above", "5ms")
    same(claims(report), [])
    contains(report["causes"][0]["summary"], "the same code, more of it")


def test_a_child_span_leads_where_there_are_no_samples():
    server(lambda thread: thread.begin("retry").work(8 * MS).end("retry"), period=10**6 * MS)
    same(claims(slow()), [("span", "retry", 8)])


def test_causes_at_once_each_lead_a_group():
    server(extra_function, lock_wait, fault_burst, big_customer, stacks=True, faults=1, every=500)
    wanted = [
        ("label", "customer=whale", 4),
        ("wait", "futex <- take_lock <- serve", 4),
        ("faults", "page faults", 4),
        ("function", "reindex", 4),
    ]
    same(claims(slow()), wanted)
    contains(markrec("report", "--slow", "request").out, "page faults, in grow")
    tables = {row["table"] for row in as_csv("report", "--slow", "request")}
    same(tables, {"spans", "causes", "evidence"})


def test_a_cause_shorter_than_the_sampling_period_is_found_among_many():
    server(lambda thread: thread.work(200 * US, "reindex"), count=20_000, usual=40 * US, every=150)
    same([claim[:2] for claim in claims(slow())], [("function", "reindex")])


def plain(count, request, **options):
    trace = TraceBuilder(**options)
    for n in range(count):
        with trace.main.span("request", n):
            request(trace.main, n)
    trace.save()


def test_what_holds_most_of_the_time_already_can_still_grow():
    def request(thread, n):
        thread.work(130 * US, "parse")
        thread.begin("query").work((20 if n % 100 == 7 else 1) * 900 * US, "scan").end("query")

    plain(2000, request)
    same(claims(slow()), [("function", "scan", 20)])
    plain(2000, request, period=10**6 * MS)
    contains(slow()["causes"][0]["summary"], "span query")


def test_two_usual_functions_that_grow_in_turn_do_not_cancel():
    def request(thread, n):
        for index, name in enumerate(("f1", "f2", "f3")):
            thread.work((15 if n % 200 == 50 * index + 1 and index < 2 else 1) * 1010 * US, name)

    plain(2000, request)
    same(sorted(claims(slow())), [("function", "f1", 10), ("function", "f2", 10)])


def test_a_burst_is_found_and_called_one():
    def request(thread, n):
        thread.work(700 * US, "lookup").work((150 if 900 <= n < 920 else 1) * 110 * US, "rehash")

    plain(2000, request)
    same(claims(slow()), [("function", "rehash", 20)])
    contains(" ".join(slow()["notes"]), "burst")


def test_different_code_is_never_called_the_same():
    plain(2000, lambda t, n: t.work(310 * US, "usual").work(5 * MS * (n % 100 == 0), f"rare{n}"))
    report = slow()
    same((claims(report), report["causes"][0]["summary"]), ([], "no cause found"))
    contains(evidence(report)[0]["name"], "rare")


def test_an_id_is_no_cause():
    def request(thread, n):
        thread.label("id", n).work((5 if 2500 < n < 3500 and n % 7 == 0 else 1) * 310 * US)

    plain(8000, request)
    same(claims(slow()), [])


def test_preemption_beside_a_cause_does_not_hide_it():
    def request(thread, n):
        thread.work(2100 * US)
        if n % 100 == 0:
            thread.work(3 * MS, "reindex").wait(4 * MS, preempted=True)

    plain(2000, request)
    same(claims(slow()), [("function", "reindex", 20)])


def test_with_none_injected_none_is_claimed():
    for seed in range(25):
        server(seed=seed, usual=(100, 400, 3000)[seed % 3] * US, stacks=bool(seed % 2))
        for above in ("p99", "p90"):
            same((seed, claims(slow("--above", above))), (seed, []))


def test_a_tail_that_sampling_made_is_called_so():
    server(count=20_000, usual=4 * US, period=250 * US, sample_cost=23 * US)
    report = slow()
    same(claims(report), [])
    expect(report["causes"][0], kind="sampling")
    assert report["causes"][0]["sample_ratio"] > 5
    assert 22 * US < report["spans"][0]["sample_cost_ns"] < 24 * US
    assert "function" not in [row["kind"] for row in report["evidence"]]
    contains(" ".join(slow("--above", "10us")["notes"]), "A sample adds about 23")


def test_too_little_evidence_is_said():
    for count, above in ((50, "p99"), (400, "5ms"), (15, "5ms")):
        server(extra_function, count=count, every=250 if count > 15 else 4)
        report = slow("--above", above)
        same(claims(report), [])
        contains(" ".join(report["notes"]), "too little evidence")


def test_above_takes_times_and_percentiles():
    server(extra_function)
    for above, count in (("5ms", 8), ("5 MS", 8), ("0.005s", 8), ("p90", 200), ("P99.9", 2)):
        expect(slow("--above", above)["spans"][0], count=2000, slow=count)


def test_an_async_span_that_waits_for_a_thread():
    trace = TraceBuilder()
    thread = trace.main
    for n in range(1, 1001):
        thread.emit("async_begin", n, "request").work(9 * MS if n % 100 == 0 else US, "other")
        thread.context(n).work(MS).emit("async_end", n, "request")
    trace.save()
    expect(slow()["causes"][0], kind="unattended", count=10, extra_unattended_ns=9 * MS - US)


def test_an_async_spans_own_io_is_named():
    trace = TraceBuilder()
    thread = trace.main
    for n in range(1, 1001):
        thread.emit("async_begin", n, "request").context(n).work(MS).context(0)
        thread.emit("async_begin", n, "db").wait(20 * MS if n % 100 == 0 else 200 * US)
        thread.emit("async_end", n, "db").emit("async_end", n, "request")
    trace.save()
    same(claims(slow()), [("span", "db", 10)])


class CyclesBuilder(TraceBuilder):
    """As from -e cycles -c N, where no event says how long a period takes."""

    def events(self):
        _, *others = super().events()
        return [("cycles", self.attr(0, 0, self.period), SAMPLING_EVENT), *others]


class FrequencyBuilder(CyclesBuilder):
    """As from -e cycles -F 1000, whatever the kernel made of that."""

    def attr(self, kind, config, period, more_fields=0):
        if kind:
            return super().attr(kind, config, period, more_fields)
        attr = bytearray(super().attr(kind, config, 1000, more_fields))
        attr[41] |= 1 << 2
        return bytes(attr)


def test_a_frequency_that_the_kernel_missed_is_timed_by_the_switches():
    trace = FrequencyBuilder(period=350 * US)
    for n in range(1000):
        with trace.main.span("request", n) as thread:
            thread.work(700 * US, "serve").work(7 * MS * (n % 100 == 50), "reindex")
        # A gap with no switch, as where the recording was paused.
        trace.main.now += 500 * MS * (n == 300)
        trace.main.work(350 * US).wait(3 * MS)
    trace.save()
    report = slow()
    assert abs(report["causes"][0]["sample_ratio"] - 1) < 0.01
    assert abs(evidence(report)[0]["in_slow"] - 7 * MS) < 20 * US


def count_cycles(preempted_at=(), **options):
    trace = CyclesBuilder(period=100 * US, **options)
    for n in range(1000):
        if n in preempted_at:
            trace.main.wait(US, preempted=True)
        with trace.main.span("request", n) as thread:
            thread.work(MS, "serve").work(10 * MS * (n % 100 == 50), "reindex")
    trace.save()


def test_a_period_of_cycles_is_timed_however_few_the_switches():
    for preempted_at in ((), (10, 110)):
        count_cycles(preempted_at)
        report = slow()
        same(claims(report), [("function", "reindex", 10)])
        assert abs(evidence(report)[0]["extra"] - 10 * MS) < 10 * US


def test_without_switches_a_period_of_cycles_has_no_time():
    count_cycles(switches=False)
    same(claims(slow()), [])
    contains(" ".join(slow()["notes"]), "Record with -F instead of -c")


run_tests()
