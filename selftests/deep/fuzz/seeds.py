# SPDX-License-Identifier: GPL-2.0
"""Each fuzzer's first inputs, the same on every run, and the other files that the fuzzer reads."""

import pathlib
import struct

import trace_builder
from forms import ROUND, Recording, packed_symbols, record, sized
from trace_builder import MS, START, US, TraceBuilder, padded

COMPAT = pathlib.Path(__file__).resolve().parents[2] / "native/compat"
COMMANDS = pathlib.Path(__file__).with_name("perfdata_fuzzer.c").read_text().count("\t{ cmd_")

trace_builder.PID = 4000


def slow_requests():
    trace = TraceBuilder(stacks=True)
    main = trace.main
    for number in range(32):
        with main.span("request", number):
            main.label("customer", "big" if number % 8 == 0 else "small").work(300 * US, "serve")
            if number % 8 == 0:
                main.work(3 * MS, "rare", "serve")
            if number % 8 == 4:
                main.wait(3 * MS, "[kernel]", "lock")
    return trace.recording()


def every_kind():
    trace = TraceBuilder(counters=("cycles", "instructions", "page-faults"))
    main, other = trace.main, trace.thread(1)
    main.emit("async_begin", 7, "request").context(7).label("customer", 3).emit("gauge", -1, "q")
    other.context(7).begin("step").work(2 * MS, cycles=9, instructions=5).end("step").context(0)
    with main.span("request"):
        main.emit("span", 1, "queued", START, START + 1).mark("retry 1")
        main.fork(5000).work(MS, "[kernel]").end("request").exit()
        with main.losing():
            main.begin("lost")
        main.wait(MS, preempted=True).end("lost").lose_records(2)
    main.work(3 * MS).emit("async_end", 7, "request").begin("open")
    return trace.recording()


def phases():
    trace = TraceBuilder(switches=False)
    for number in range(4):
        trace.main.mark(f"request {number}").work(MS).mark("request").work(MS)
    return trace.recording()


def group_with_user_stacks():
    """As from perf record -e '{cpu-clock,page-faults}:S' -b --call-graph dwarf."""
    fields, members = 0x3F77, 0b1101

    def attr(config, period):
        head = struct.pack("<IIQQQQQ", 1, 128, config, period, fields, members, 1 << 18 | 2)
        return (head + bytes(32) + struct.pack("<Q", 0xFF0FFF)).ljust(128, b"\0")

    def sample(time):
        origin = struct.pack("<QIIQQQQ", 0x1000, 1, 1, time, 1, 1, 1000)
        values = struct.pack("<6Q", 2, time, time, 1, time // 2, 2)
        chain_raw_branches = struct.pack("<QQI4xQ24x", 1, 0x1000, 4, 1)
        user = struct.pack("<Q160xQ16xQ", 2, 16, 16)
        return record(9, origin + values + chain_raw_branches + user, 2)

    events = [(attr(0, 1000), struct.pack("<Q", 1)), (attr(2, 0), struct.pack("<Q", 2))]
    return Recording(events, sample(10) + record(ROUND) + sample(20), {})


def packed():
    """Each function has a symbol, and code that is inlined into it, of each kind in turn."""
    recording = slow_requests()
    functions = list(enumerate(trace_builder.addresses.items()))
    symbols = [struct.pack("<QQ", at, 16) + f"{name}\0".encode() for _, (name, at) in functions]
    sources = [f"{name}\0a.c\0".encode() + struct.pack("<I", n) for n, (name, _) in functions]
    frames = [struct.pack("<3I", 1, n, n % 3 + 1 if n else 0) for n, _ in functions]
    lookups = [struct.pack("<QQII", at, 0, n + 1, n + 1) for n, (_, at) in functions]
    dso = f"/tmp/perf-{trace_builder.PID}.map".encode() + bytes(22)
    for entries in symbols, sources, frames, lookups:
        dso += struct.pack("<I", len(entries)) + b"".join(entries)
    recording.features[200] = packed_symbols(sized(dso))
    return recording


def shortened(file):
    whole = Recording.parse(file.read_bytes())
    return Recording(whole.events, b"".join(list(whole.records())[:40]), whole.features)


def perfdata():
    pathlib.Path("old.data").write_bytes(every_kind().plain())
    small = every_kind()
    makers = slow_requests, packed, every_kind, phases, group_with_user_stacks
    files = [each().plain() for each in makers]
    files += [small.piped(), small.compressed().plain(), small.compressed().piped()]
    files += [shortened(file).plain() for file in sorted(COMPAT.glob("*.data"))]
    # A pipe with an empty feature.
    files += [small.piped() + struct.pack("<IHHQ", 80, 0, 16, 5)]
    # A truncated file, which is read through its backup features.
    files += [(COMPAT / "0.1-ring.data").read_bytes()[:8000]]
    return [file + bytes([command]) for file in files for command in range(COMMANDS)]


def entry(kind, text=b"", seq=1, value=0, flags=0):
    fixed = struct.pack("<QQQIHHBB", 1000, value, 0x1000, seq, 0, len(text), kind, flags)
    return padded(fixed + text, 8) if (len(fixed) + len(text)) % 8 else fixed + text


def ring():
    chunks = (
        entry(0xFE, b"name", value=2) + entry(1, b"request") + entry(0xFF, seq=2, value=3),
        entry(0, b"x" * 100, flags=2) + entry(0xFF, seq=0, value=9),
        entry(6, b"told") + struct.pack("<QQ", 1, 2) + entry(0xFF, seq=1, value=3),
    )
    body = b"".join(chunk.ljust(256, b"\0") for chunk in chunks)
    return [
        struct.pack("<4IQq4Q", 1, 0, clock, 3, 1, 0, 2, entries, 9, options) + body
        for clock in (0, 1)
        for entries, options in ((7, 0), (6, 7), (1000, 8))
    ]


def probe_spec():
    return [
        b"serve",
        b"q = shop::Box<int, long>::operator==(int, ...)@lib@1.so, value=arg0:s32, r=ret",
        b"usdt:pg:query__start..query__done,sql=arg0:str,n=end.arg1:u8",
        b"turn=tracepoint:syscalls:sys_exit_read..sys_enter_read,id=fd..begin.fd",
        b"submit..usdt:done,id=arg0,x=ns::global:string",
    ]


def arena():
    def printf(text, numbers, strings=b""):
        layout = len(numbers + text) << 16 | len(numbers)
        return entry(0x40, numbers + text + strings, value=layout)

    def scene(options, clock, progress, retired):
        first = struct.pack("<Q" + 2 * "IIQQ", 1, 5, 0, 0, 0, 0, 0, 0, 0)
        second = struct.pack("<Q" + 2 * "IIQQ", 3, progress, 0, 9, retired, 8, 3, 0, 0)
        return struct.pack("<5Q", options, clock, 1, 2, 3) + first + second

    thread = entry(0xFE, b"name", seq=0, value=0x7FFFFFF0)
    numbers = struct.pack("<qqqdqd", -1, 255, 9, 0.125, -7, 1e300)
    chunks = (
        thread + entry(1, b"request") + entry(0x20, b"later") + entry(0xFF, seq=2, value=3),
        printf(b"%255d" * 16, bytes(128)) + entry(0, b"x" * 100, flags=2) + entry(0x80),
        entry(6, b"told" + struct.pack("<QQ", 1, 2)) + entry(0xFF, seq=1, value=3),
        thread
        + printf(b"%-5hd %#llx %0*.2f %*g%%", numbers)
        + printf(b"%5.*s %c %p", struct.pack("<qqq", 4, 65, 0), b"\4\0text")
        + printf(b"%f %x", struct.pack("<dq", -2.5, 77)),
    )
    body = b"".join(chunk.ljust(512, b"\0") for chunk in chunks)
    return [
        scene(options, clock, progress, retired) + body
        for clock in (0, 1)
        for options, progress, retired in ((0, 18, 0), (23, 18, 1), (8, 2000, 0), (35, 18, 0))
    ]


def events():
    pmu, tracing = "bus/event_source/devices/core", "kernel/tracing/events"
    for path, text in {
        f"{pmu}/type": "77",
        f"{pmu}/format/event": "config:0-7,32-35",
        f"{pmu}/format/ldlat": "config1:0-15",
        f"{pmu}/format/odd": "config3:0",
        f"{pmu}/events/mem-loads": "event=0xcd,ldlat=?",
        f"{tracing}/sched/sched_switch/id": "1",
        f"{tracing}/sched/sched_switch/format": "name: sched_switch",
        f"{tracing}/sched/sched_waking/id": "2",
    }.items():
        file = pathlib.Path("sys", path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return [
        b"cycles:u,cpu-clock,none,r1a8:ppp",
        b"L1-dcache-load-misses,dTLB-stores:k",
        b"core/event=0x3c,ldlat=3,period=1000,name=x,config2=1/u",
        b"core/mem-loads,r12,freq=9,odd/",
        b"sched:sched_sw*:u,perfmark:marker",
        b"skl::MEM_LOAD_RETIRED:L1_MISS:u,inst_retired.any_p",
        b"{cycles,branches}:S",
    ]


def control():
    return [
        b"\0enable\ndisable cpu-clock:u\nENABLE perfmark:marker\nping\0snapshot\nstop\nping\n",
        b"\xffevlist\nevlist -v\nevlist -F\nevlist -x\n  mark\there \r\nnonsense\n",
        b"\x40mark " + "é".encode() * 2000 + b"\nping\n",
        b"\x07mark " + b"x" * 5000 + b"\nping\n",
    ]


def stapsdt():
    return [
        struct.pack("<3Q", 0x1000, 0x2000, 0x3000) + b"db\0query__start\0" + arguments
        for arguments in (
            b"",
            b"8@%rax -4@%r13d 1@%ah -4@$-5 8@$name 8f@%xmm0 16@%rax %rdx\0",
            b"-4@-8(%rbp) 8@(%rax,%rbx,8) 4@8+count(%rip) 4@count+4 4@%fs:mine@tpoff\0",
            b"8@x1 -4@w30 8@sp -4@[sp, 16] 8@[x0] 8@[x0, x1, lsl 3] 4@[x0, #:lo12:a+4] 8@xzr 4@7\0",
        )
    ]
