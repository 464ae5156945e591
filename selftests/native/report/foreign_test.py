#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Files from machines and versions of perf that the tests do not have, built by hand."""

import pathlib
import re
import struct

from forms import ROUND, Recording, record
from trace_builder import MS, TraceBuilder
from tap import as_json, contains, markrec, run, run_tests, same

IP, TID, TIME, CHAIN, PERIOD, BRANCHES, IDENTIFIER = 1, 2, 4, 32, 256, 2048, 1 << 16
NO_USER, NO_KERNEL, NO_HV, PRECISE, TRAILERS, DEFER = (
    1 << 4,
    1 << 5,
    1 << 6,
    1 << 15,
    1 << 18,
    3 << 38,
)
KERNEL, USER, DEFERRED = (2**64 - number for number in (128, 512, 640))
IN_KERNEL = 0xFFFF_8000_0000_1000


def attr(kind=0, config=0, fields=0, flags=0, branches=0):
    fields |= IDENTIFIER | IP | TID | TIME | PERIOD
    head = struct.pack("<IIQQQQQ", kind, 112, config, 1000, fields, 0, flags | TRAILERS)
    return (head + bytes(24) + struct.pack("<Q", branches)).ljust(112, b"\0")


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def sample(event, time, ip=0x4020, rest=b"", tid=7):
    body = struct.pack("<QQIIQQ", event, ip, 7, tid, time, 1000) + rest
    return record(9, body, 1 if ip == IN_KERNEL else 2)


def save(attrs, records, names=()):
    events = [(each, words(number)) for number, each in enumerate(attrs, 1)]
    described = struct.pack("<II", len(names), 112) + b"".join(
        each + struct.pack("<II64s", 1, 64, name.encode()) + ids
        for (each, ids), name in zip(events, names)
    )
    recording = Recording(events, b"".join(records), {12: described} if names else {})
    pathlib.Path("perf.data").write_bytes(recording.plain())


def stacks(text):
    """Each sample's addresses, from either reader's script."""
    samples = re.split(r"^(?=[^\t\n])", text, flags=re.MULTILINE)[1:]
    return [
        [int(at, 16) for at in re.findall(r"^\t(?:.*\+0x| *)(\w+)", each, re.MULTILINE)]
        for each in samples
    ]


def heading(*options):
    done = markrec("report", *options)
    return re.search("All .*", done.out)[0], done.err


def test_lbr_callers_replace_the_frame_pointers():
    def lbr(chain, *calls):
        entries = [word for call in calls for word in (*call, 0)]
        return words(len(chain), *chain, len(calls), *entries)

    calls = [(0x3010, 0x4000), (0x2010, 0x3000), (0x1010, 0x2000)]
    event = attr(fields=CHAIN | BRANCHES, branches=1 | 1 << 11)
    chains = [[USER, 0x4020, 0xBAD], [KERNEL, IN_KERNEL, USER, 0x4020], [KERNEL, IN_KERNEL]]
    save([event], [sample(1, n, each[1], lbr(each, *calls)) for n, each in enumerate(chains, 1)])
    callers = [0x3010, 0x2010, 0x1010]
    ours = stacks(markrec("script").out)
    same(ours, [[0x4020, *callers], [IN_KERNEL, 0x4020, *callers], [IN_KERNEL]])
    theirs = stacks(run("perf", "script", "-F", "tid,ip").out)
    same([each[-3:] for each in theirs], [each[-3:] for each in ours])

    markrec("pack")
    same(stacks(markrec("script", "-i", "perf.data.packed").out), ours)
    assert " 0000000000000bad" in run("perf", "script", "-D").out
    assert " 0000000000000bad" not in run("perf", "script", "-D", "-i", "perf.data.packed").out

    # From perf record -b -g: these branches are no calls.
    save([attr(fields=CHAIN | BRANCHES, branches=8)], [sample(1, 1, rest=lbr(chains[0], *calls))])
    same(stacks(markrec("script").out), [[0x4020, 0xBAD]])


def test_deferred_user_stacks_join_their_samples_however_late():
    def waiting(time, cookie, tid):
        return sample(1, time, IN_KERNEL, words(4, KERNEL, IN_KERNEL, DEFERRED, cookie), tid)

    def late(time, cookie, tid, *chain):
        return record(
            22, words(cookie, len(chain), *chain) + struct.pack("<IIQQ", 7, tid, time, 1), 2
        )

    records = [waiting(1, 0x100000001, 7), waiting(2, 0x200000001, 8), waiting(3, 0x100000001, 7)]
    records += [late(4, 0x200000001, 8, 0x5000, 0x6000), waiting(5, 0x300000001, 8)]
    records += [record(ROUND)] * 5 + [late(10**10, 0x100000001, 7, 0x1000, 0x2000, 0x3000)]
    save([attr(fields=CHAIN, flags=DEFER)], records)
    done = markrec("script")
    first, second = [IN_KERNEL, 0x1000, 0x2000, 0x3000], [IN_KERNEL, 0x5000, 0x6000]
    same(stacks(done.out), [first, second, first, [IN_KERNEL]])
    contains(done.err, "1 stacks of perf.data lack their user part")

    # Nothing is mapped, so each caller is junk.
    markrec("pack")
    packed = stacks(markrec("script", "-i", "perf.data.packed").out)
    same(packed[:2], [[IN_KERNEL, 0x1000, 0, 0], [IN_KERNEL, 0x5000, 0]])


def test_redaction_says_that_registers_stay():
    save([attr(fields=1 << 18)], [sample(1, 1, rest=words(0))], ["cycles"])
    done = markrec("pack", "--redact", env={"XDG_CONFIG_HOME": str(pathlib.Path.cwd())})
    contains(done.err, "nor are the registers in the samples of cycles")


def test_events_without_descriptions_have_perfs_names():
    attrs = [
        attr(),
        attr(0, 1, flags=NO_KERNEL | NO_HV | 2 * PRECISE),
        attr(1, 2, flags=NO_USER),
        attr(3, 0x10000),
        attr(3, 0x102),
    ]
    save(attrs, [sample(number, number) for number in range(1, len(attrs) + 1)])
    ours = [line.split()[4] for line in markrec("script").out.splitlines()]
    same(
        ours,
        ["cycles", "instructions:upp", "page-faults:kh", "L1-dcache-load-misses", "LLC-stores"],
    )
    theirs = run("perf", "evlist").out.split()
    # perf adds whether guests count, and only in some versions.
    same([re.sub(":?HG$", "", name).removeprefix("cpu-") for name in theirs], ours)

    save(
        [attr(4, 0x1A8), attr(0, 99), attr(3, 0x303), attr(11, 5)],
        [sample(n, n) for n in (1, 2, 3, 4)],
    )
    ours = [line.split()[4] for line in markrec("script").out.splitlines()]
    same(ours, ["r1a8", "type0/config=0x63/", "type3/config=0x303/", "type11/config=0x5/"])


def test_a_tracepoint_without_a_description_is_named_from_its_format():
    trace = TraceBuilder(wakeups=True)
    trace.main.wake(trace.thread(1))
    recording = trace.recording()
    del recording.features[12]
    pathlib.Path("perf.data").write_bytes(recording.plain())
    contains(markrec("script").out, " sched:sched_waking ")


def test_a_hybrid_cpus_samples_are_credited_to_the_cores_that_have_them():
    atom, core = "cpu_atom/cycles/P", "cpu_core/cycles/P"
    for attrs in ([attr(0, 10 << 32), attr(0, 4 << 32)], [attr(10, 0x3C), attr(4, 0x3C)]):
        save(attrs, [sample(2, 1), sample(2, 2), sample(1, 3)], [atom, core])
        for options in ([], ["-e", "cycles"]):
            same(heading(*options)[0], f"All 3 samples of {atom} and {core}")
        same(heading("-e", core)[0], f"All 2 samples of {core}")
        save(attrs, [sample(2, 1), sample(2, 2)], [atom, core])
        same(heading(), (f"All 2 samples of {core}", ""))


def test_readers_take_an_event_that_has_samples():
    attrs = [attr(), attr(1, 3), attr(1, 2)]
    save(attrs, [sample(3, 1), sample(3, 2)])
    title, messages = heading()
    same(title, "All 2 samples of page-faults")
    contains(messages, "no samples of cycles")
    same(markrec("export", "--format=folded").out.split()[-1], "2")
    same(as_json("report", "-e", "cycles")["functions"], [])

    save(attrs, [sample(3, 1), record(ROUND), record(ROUND), sample(1, 2), sample(1, 3)])
    same(heading(), ("All 2 samples of cycles", ""))


def test_the_samples_that_explain_waits_are_no_profile():
    trace = TraceBuilder(stacks=True, wakeups=True)
    with trace.main.span("request"):
        trace.main.wait(MS, "sleep", "main").wake(trace.thread(1))
    trace.save()
    same(as_json("report")["functions"], [])


run_tests()
