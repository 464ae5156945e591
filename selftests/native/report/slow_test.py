#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""report --slow on a model of a server, where each cause and all the noise are known."""

import random

from trace_builder import MAP, MS, SAMPLING_EVENT, US, TraceBuilder, address_of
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


def notes(report):
    return " ".join(report["notes"])


def test_a_timer_tick_is_no_cause_but_a_storm_of_interrupts_is():
    interrupt = ("[kernel]", "asm_sysvec_apic_timer_interrupt", "query", "serve")

    def ticks(thread, n):
        thread.work(390 * US, "query", "serve")
        if n % 25 == 0:
            thread.sample(SAMPLING_EVENT, interrupt)
            thread.now += 500 * US

    plain(4000, ticks, stacks=True)
    for above in ("p99", "p90"):
        same(claims(slow("--above", above)), [])

    plain(
        2000, lambda t, n: t.work(390 * US).work(6 * MS * (n % 100 == 0), *interrupt), stacks=True
    )
    same(claims(slow()), [("kernel", "interrupts", 20)])


def test_a_few_samples_are_no_cause():
    def request(thread, n):
        thread.work(310 * US, "usual")
        if n % 100 == 0:
            thread.work(200 * US, "usual")
        if n % 500 == 0:
            thread.sample(SAMPLING_EVENT, ["stray"])

    plain(2000, request)
    same(claims(slow("--above", "400us")), [])


def test_a_headline_holds_most_of_the_extra_time():
    server(
        lambda thread: thread.work(2 * MS, "consolidate").work(23 * MS, "[kernel]"), user_only=True
    )
    report = slow("--above", "5ms")
    same(claims(report), [])
    contains(notes(report), "The kernel was not sampled")


def test_functions_that_hold_the_time_together_are_named_together():
    server(lambda thread: thread.work(5 * MS, "copy").work(4 * MS, "hash").work(3 * MS, "sort"))
    summary = "on the CPU in copy, on the CPU in hash and on the CPU in sort"
    expect(slow()["causes"][0], kind="function", count=8, summary=summary)


def test_one_operation_is_one_cause_whichever_part_took_longest():
    def request(thread, n):
        thread.work(400 * US, "serve")
        if n % 100 == 0:
            times = [(12 if part == n // 100 % 3 else 3) * MS for part in range(3)]
            thread.work(times[0], "copy_pages", "checkpoint", "serve")
            thread.wait(times[1], "fsync", "sync_log", "checkpoint", "serve")
            thread.wait(times[2], "fsync", "sync_table", "checkpoint", "serve")
        if n % 100 == 50:
            lock_wait(thread)

    plain(3000, request, stacks=True)
    first, second = slow("--above", "5ms")["causes"]
    same((first["count"], second["count"]), (30, 30))
    for part in ("copy_pages", "sync_log", "sync_table"):
        contains(first["summary"], part)
    contains(second["name"], "take_lock")


def test_code_that_cannot_be_seen_is_never_called_the_same():
    def request(thread, n):
        thread.work((30 if n % 100 == 0 else 1) * 310 * US, function)

    function = "_PyEval_EvalFrameDefault"
    plain(2000, request)
    report = slow()
    same(report["causes"][0]["summary"], "no cause found: an interpreter hides the code")
    contains(notes(report), "The samples are in an interpreter")

    function = "stripped"
    plain(2000, request)
    MAP.write_text("")
    report = slow()
    contains(report["causes"][0]["summary"], "no cause found: no symbols for")
    contains(notes(report), "Symbols are missing for")
    assert "same" not in notes(report)


def test_the_named_functions_beside_unnamed_code_are_its_clues():
    def request(thread, n):
        thread.work(930 * US, usual).work(100 * US, "reply")
        for _ in range(4 * (n % 100 == 7)):
            thread.work(40 * MS, "static").work(MS, "keys").work(2 * MS, "next").work(MS, "reply")

    for usual, kind in (("get", "function"), ("static", "none")):
        plain(500, request)
        MAP.write_text(MAP.read_text().replace(f"{address_of('static'):x} 10 static\n", ""))
        expect(slow()["causes"][0], kind=kind)
        assert slow()["causes"][0]["summary"].endswith(", beside next, keys"), slow()["causes"]


def test_causes_do_not_stop_at_a_limit():
    def request(thread, n):
        thread.work(310 * US, "serve")
        if n % 20 == 0:
            thread.work(5 * MS, f"job{n // 20 % 40}", "serve")
        if n % 20 == 10:
            thread.wait(5 * MS, "futex", f"lock{n // 20 % 40}", "serve")

    plain(4000, request, stacks=True)
    same([count for _, _, count in claims(slow("--above", "2ms"))], [5] * 80)
    text = markrec("report", "--slow", "request", "--above", "2ms").out
    contains(text, "Only the first 10 of 80 causes")


def test_a_search_that_stops_says_so():
    def request(thread, n):
        thread.work(310 * US, "serve")
        for job in range(36 * (n % 10 == 0)):
            thread.work((80 if job == n // 10 % 36 else 1) * MS, f"job{job}")

    plain(1080, request)
    report = slow("--above", "2ms")
    same(len(claims(report)), 32)
    contains(notes(report), "The search stopped")


def thousand_customers():
    def request(thread, n):
        customer = n * 7919 % 1000
        thread.label("customer", f"c{customer}").work(700 * US if customer % 80 == 7 else 30 * US)

    plain(10_000, request)


def test_the_values_of_one_key_are_one_cause():
    thousand_customers()
    report = slow("--above", "300us")
    same(claims(report), [("label", "customer: 13 of 1,000 values", 130)])
    values = {row["name"] for row in evidence(report) if row["kind"] == "label"}
    same(values, {f"customer=c{customer}" for customer in range(7, 1000, 80)})


def test_a_terminal_gets_the_groups_with_the_most_time():
    thousand_customers()
    text = markrec("report", "--slow", "request", "--group-by", "customer", "--top", 13).out
    assert len(text.splitlines()) < 30
    for customer in range(7, 1000, 80):
        contains(text, f"[customer=c{customer}]")
    contains(text, "Only the first 13 of 1,000 groups")
    same(len(slow("--group-by", "customer")["spans"]), 1000)


def test_groups_are_ranked_by_their_extra_time():
    def request(thread, n):
        thread.label("kind", "common" if n % 4 else "rare").work(310 * US)
        thread.wait(US + 50 * MS * (n % 400 == 0))

    plain(2000, request)
    same([row["group"] for row in slow("--group-by", "kind")["spans"]], ["rare", "common"])


def test_an_extreme_instance_stands_apart():
    def request(thread, n):
        thread.work((60 if n % 10 == 0 else 30) * US, "get")
        thread.work(313 * MS * (n == 5001), "reload").work(20 * MS * (n == 7001), "[kernel]")

    plain(10_000, request, user_only=True)
    report = slow("--above", "50us")
    reload, rest, unseen = report["causes"]
    expect(reload, kind="function", name="reload", count=1, slowest_value="5001")
    expect(rest, kind="none", count=1000, max_ns=60 * US)
    expect(unseen, kind="too_few", count=1, max_ns=20_030 * US)
    expect(report["spans"][0], max_ns=313_030 * US)


def test_a_stray_sample_does_not_put_a_short_instance_among_long_ones():
    def request(thread, n):
        thread.work(31 * US, "get").work(150 * US * (n % 100 == 1), "scan")
        thread.work(70 * MS * (n % 1000 == 7), "scan")

    plain(5000, request)
    expect(slow("--above", "100us")["causes"][0], name="scan", count=5, mean_ns=70_031 * US)


def test_a_dispatcher_does_not_hide_the_command_with_nearly_all_its_time():
    def request(thread, n):
        thread.work(200 * US, "read").work(9 * MS * (n == 1), "docs", "call")
        for leaf in ("match", "next") * (n % 200 == 7):
            thread.work(20 * MS, leaf, "keys", "call")

    plain(1000, request, stacks=True)
    same(claims(slow("--above", "5ms")), [("function", "keys", 5)])


def test_callers_of_every_instance_are_no_evidence():
    above = ("call", "dispatch", "read_query", "event_loop", "main")

    def request(thread, n):
        thread.label("kind", "scan" if n % 500 == 7 else "get").work(US // 2, "get", *above[1:])
        for leaf in ("hash", "match", "decode") * (n % 500 == 7):
            thread.work(10 * MS, leaf, *callers, *above)

    for callers in ([], ["scan_table"]):
        trace = TraceBuilder(stacks=True)
        trace.main.caller = address_of("call") + 1
        for n in range(3000):
            with trace.main.span("request", n):
                request(trace.main, n)
        trace.save()
        names = {row["name"] for row in evidence(slow()) if row["kind"] == "function"}
        same(names, {"hash", "match", "decode", *callers})


def test_advice_does_not_contradict_itself():
    def request(thread, n):
        thread.work(4 * US).work(150 * US * (n % 1000 == 1), "[kernel]")

    plain(20_000, request, period=250 * US, sample_cost=23 * US, user_only=True)
    report = slow("--above", "10us")
    same({cause["kind"] for cause in report["causes"]}, {"sampling", "none"})
    contains(notes(report), "a lower -F")
    assert "a higher -F" not in notes(report)

    plain(400, lambda t, n: t.label("kind", "ab"[n % 2]).work((1 + n % 2 * 9) * MS))
    text = notes(slow("--group-by", "kind", "--above", "5ms"))
    same(text.count("--above"), 1)


def test_preemption_can_be_left_out():
    def request(thread, n):
        with thread.span("query"):
            thread.work(400 * US).wait(US + 50 * MS * (n % 20 == 1), preempted=True)
        if n % 200 == 0:
            extra_function(thread)
        if n % 200 == 21:
            lock_wait(thread)

    plain(2000, request, stacks=True)
    same([claim for claim in claims(slow()) if claim[0] == "function"], [])
    contains(notes(slow("--above", "20ms")), "--ignore-preemption")
    report = slow("--ignore-preemption")
    same([claim[::2] for claim in claims(report)], [("wait", 10), ("function", 10)])
    expect(report["causes"][0], mean_ns=10_400 * US, extra_preempted_ns=0, culprit_kind=None)
    assert "query" not in [row["name"] for row in report["evidence"]]

    plain(100, request, switches=False)
    done = markrec("report", "--slow", "request", "--ignore-preemption", status=1)
    contains(done.err, "no context switches")
    contains(markrec("report", "--ignore-preemption", status=2).err, "needs --slow")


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
