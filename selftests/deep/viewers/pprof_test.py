#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The pprof export, as go tool pprof reads it."""

import collections
import random
import re
import struct

import waits
from binaries import Binary
from programs import THREADS, generate
from trace_builder import MS, PID, SAMPLING_EVENT, US, TraceBuilder, address_of
from tap import BUILD, as_json, contains, markrec, run, run_tests, same


def export(*options, to="out.pb.gz"):
    return markrec("export", "--format=pprof", "-o", to, *options)


def pprof(*options):
    done = run("go", "tool", "pprof", *options, "out.pb.gz")
    same(re.sub(r"tagfocus:Interpreted .* as range.*\n", "", done.err), "")
    return done.out


def top(*options, unit="us"):
    """Each function's own and whole value, unless both are 0."""
    out = pprof("-top", "-nodefraction=0", f"-unit={unit}", *options)
    rows = re.findall(r"^ *(-?[\d.]+)\w* +\S+% +\S+% +(-?[\d.]+)\w* +\S+% +(.*)$", out, re.M)
    return {name: (float(own), float(whole)) for own, whole, name in rows if float(whole)}


def own(*options, **more):
    return {name: value for name, (value, _) in top(*options, **more).items() if value}


def tags(*options):
    """By key, each text's microseconds."""
    found = {}
    for part in pprof("-tags", "-unit=us", *options).strip().split("\n\n"):
        rows = re.findall(r"([\d.]+)\w* \( *\S+%\): (.*)", part)
        found[part.split(": Total")[0].strip()] = {n: float(v) for v, n in rows if float(v)}
    return found


def save_requests(reload_ms=20):
    """Of 200 requests, one works for long and one waits. Labels come last."""
    trace = TraceBuilder(stacks=True)
    for number in range(200):
        with trace.main.work(MS, "accept", "main").span("request", number) as thread:
            thread.begin("db").work(2 * MS, "query", "serve", "main").label("table", "stock")
            if number == 50:
                thread.work(reload_ms * MS, "reload", "serve", "main")
            thread.end("db")
            if number == 151:
                thread.wait(10 * MS, "lock", "serve", "main")
            thread.label("customer", ("acme", "globex")[number % 2]).label("items", number % 4)
    trace.save()


def test_time_on_and_off_the_cpu():
    waits.save_handover()
    export("--tid", PID)
    contains(pprof("-top"), "Type: cpu")
    cpu = {"parse": 1000, "query": 1000, "reply": 3000}
    same(top(), {name: (us, us) for name, us in cpu.items()} | {"serve": (0, 5000)})
    same(own("-sample_index=samples", unit="count"), {"parse": 1, "query": 1, "reply": 3})
    same(own("-sample_index=off_cpu"), {"lock": 3500, "reply": 2000, "sleep": 1100})
    same(
        tags("-sample_index=wall"),
        {
            "state": {"running": 5000, "blocked": 4000, "preempted": 2000, "runnable": 600},
            "span_path": {"request": 7100, "request/db": 4500},
            "span": {"request": 11600},
            "speed": {"normal": 11600},
            "customer": {"acme": 11600},
            "thread": {"built": 11600},
        },
    )


def test_slow_is_above_p99_unless_a_limit_is_given():
    save_requests()
    export()
    contains(pprof("-top"), "Slow: request above 2.00 ms")
    slow = ("-sample_index=wall", "-tagfocus=speed=slow")
    same(own(*slow), {"reload": 20_000, "lock": 10_000, "query": 4000})
    same(own("-tagfocus=speed=normal"), {"query": 396_000})
    same(own("-tagignore=span=."), {"accept": 200_000})
    export("--above=15ms")
    same(own(*slow), {"reload": 20_000, "query": 2000})
    same(own()["query"], 400_000)


def test_labels_reach_the_spans_inside():
    save_requests()
    export("--span=db")
    found = tags("-sample_index=wall")
    same(found["span_path"], {"db": 420_000})
    same(found["speed"], {"slow": 22_000, "normal": 398_000})
    same(found["customer"], {"acme": 220_000, "globex": 200_000})
    same(found["table"], {"stock": 420_000})
    same(own("-tagfocus=items=0"), {"query": 100_000})
    same(own("-tagfocus=items=2:3"), {"query": 200_000, "reload": 20_000})


def test_two_runs_differ_by_what_changed():
    save_requests()
    export(to="base.pb.gz")
    save_requests(reload_ms=50)
    export()
    same(own("-diff_base=base.pb.gz"), {"reload": 30_000})


def test_texts_stay_text_and_keep_from_our_keys():
    trace = TraceBuilder()
    with trace.main.span(b"a\x1b[2J\xff") as thread:
        thread.label("speed", "fast").label("note", "").label("zip", "007").work(MS).wait(MS)
    trace.main.begin("endless").work(MS).exit()
    trace.save()
    export()
    found = tags()
    same(found["span"], {"a\\x1b[2J\\xff": 1000, "endless": 1000})
    same(found["speed"], {"normal": 1000, "unknown": 1000})
    same([*found["label.speed"], *found["note"], *found["zip"]], ["fast", "(no text)", "007"])
    same(own("-sample_index=off_cpu"), {"[blocked]": 1000})


def test_functions_have_their_files_and_inlined_ones_their_callers():
    source = """volatile long sum, count;
    static inline __attribute__((always_inline)) void scan(void) { while (count--) sum++; }
    __attribute__((noipa)) void serve(void) { scan(); sum = 1; }
    int main(void) { serve(); return sum; }
    """
    binary = Binary.compile("server.c", source)
    places = binary.instructions()
    inlined = next(at for at, there in places.items() if there == ("scan", "serve"))
    caller = 1 + min(at for at, there in places.items() if there == ("main",))
    trace = TraceBuilder(stacks=True)
    binary.map_into(trace.main).work(3 * MS, inlined, caller)
    trace.save()
    export()
    same(
        {re.sub(r" \S*/", " ", name): values for name, values in top("-lines").items()},
        {
            "scan server.c:2 (inline)": (3000, 3000),
            "serve server.c:3": (0, 3000),
            "main server.c:4": (0, 3000),
        },
    )
    same(own("-noinlines"), {"serve": 3000})


def test_an_event_that_is_not_time_is_counted():
    trace = TraceBuilder(switches=False)
    for function, period in (("few", 1), ("few", 2), ("many", 97)):
        trace.main.now += MS
        body = (SAMPLING_EVENT, address_of(function), PID, PID, trace.main.now, 0, period)
        trace.add(trace.main.now, 9, 2, struct.pack("<QQIIQI4xQ", *body))
    trace.events = lambda: [("page-faults", trace.attr(1, 2, 1000, 1 << 8), SAMPLING_EVENT)]
    trace.save()
    export()
    contains(pprof("-top"), "Type: page-faults")
    same(own(unit="count"), {"few": 3, "many": 97})


def test_a_tail_sampled_recording_takes_the_limit_of_its_rule():
    save_requests()
    run(f"{BUILD}/tests/apps/keep_slow", "perf.data", "kept.data", "request", 15 * MS)
    export("-i", "kept.data")
    contains(pprof("-top"), "Tail-sampled")
    same(own("-tagfocus=speed=slow"), {"reload": 20_000, "query": 2000})


def test_each_of_many_instances_keeps_its_own_label():
    trace = TraceBuilder(period=10 * US)
    for number in range(10_000):
        trace.main.begin("request").work(10 * US).label("id", number).end("request")
    trace.save()
    export()
    same(own(), {"work": 100_000})
    same(own("-tagfocus=id=4000:4999"), {"work": 10_000})


def save_generated(seed, style):
    chance, trace = random.Random(seed), TraceBuilder(period=50 * US)
    threads = [trace.thread(number) for number in range(THREADS)]
    for number, action, value, name in generate(seed, 600, False, style):
        thread = threads[number]
        thread.work(max(each.now for each in threads) - thread.now)
        thread.work(chance.randrange(21 * US, 40 * US))
        if action == "wait":
            thread.wait(chance.randrange(100) * US, preempted=value % 3 == 0)
        elif action == "label":
            thread.label(name, str(value))
        elif action != "span":
            thread.emit(action, value, "" if action == "context" else name)
    trace.save()
    return trace


def test_in_any_program_every_sample_and_wait_counts_once():
    for seed, style in enumerate(("threads", "fibers", "late", "tangled") * 3):
        trace = save_generated(seed, style)
        wanted, left = collections.Counter(), {}
        for time, record in trace.records:
            kind, misc, _, _, tid = struct.unpack_from("<IHHII", record)
            if kind == 14 and misc:
                left[tid] = time, "preempted" if misc & 1 << 14 else "blocked"
            elif kind == 14:
                wanted[left[tid][1]] += (time - left[tid][0]) / US
            elif kind == 9 and record[8:16] == struct.pack("<Q", SAMPLING_EVENT):
                wanted["running"] += 50
        export()
        found = tags("-sample_index=wall", "-tagignore=state=unattended")["state"]
        same((seed, found), (seed, dict(wanted)))


def test_an_async_span_has_the_times_of_its_report():
    trace = TraceBuilder()
    trace.main.emit("async_begin", 1, "job").work(9 * MS, "other").emit("async_end", 1, "job")
    trace.thread(1).work(2 * MS, "other").context(1).work(3 * MS, "run").wait(20 * MS)
    trace.save()
    export("--span=job")
    (row,) = as_json("report", "--instances")["instances"]
    same(
        [row[f"{key}_ns"] // US for key in ("unattended", "on_cpu", "blocked")], [2000, 3000, 4000]
    )
    same(own("-sample_index=wall"), {"[unattended]": 2000, "run": 3000, "[blocked]": 4000})


run_tests()
