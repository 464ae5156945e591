# SPDX-License-Identifier: GPL-2.0
"""
Writes a perf.data file in which just what a test says happens, to the nanosecond. It shares no
code with markrec. Each thread has a clock of its own, which its work and its waits move on.
"""

import atexit
import contextlib
import functools
import operator
import os
import pathlib
import struct

from forms import Recording, record

US, MS = 1000, 1000_000
START = 1000 * MS

KINDS = "mark begin end gauge label label_u64 span async_begin async_end context".split()
COUNTERS = {
    "cycles": (0, 0),
    "instructions": (0, 1),
    "cache-references": (0, 2),
    "cache-misses": (0, 3),
    "page-faults": (1, 2),
    "context-switches": (1, 3),
}
SAMPLING_EVENT, WAITS, WAKEUPS, MARKERS, FIRST_COUNTER = 1, 2, 3, 1 << 62, 4
MARKER_ID = struct.pack("<Q", MARKERS)
CODE, KERNEL = 0x10000, 0xFFFF_8000_0000_0000
FIELDS = (
    ("kind", 9, 1),
    ("flags", 10, 2),
    ("seq", 12, 4),
    ("value", 16, 8),
    ("caller", 24, 8),
    ("start_ns", 32, 8),
    ("end_ns", 40, 8),
    ("text", 48, 4),
)
WAKEUP_ID = 300
WAKEUP_FORMAT = f"""name: sched_waking
ID: {WAKEUP_ID}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;
\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;
\tfield:int prio;\toffset:28;\tsize:4;\tsigned:1;
\tfield:int target_cpu;\toffset:32;\tsize:4;\tsigned:1;

print fmt: "pid=%d target_cpu=%03d", REC->pid, REC->target_cpu
""".encode()
IRQ_FLAGS = {None: 0, "hard": 0x08, "soft": 0x10}

# The functions get their names as a JIT's do, from a file that is named after the process.
PID = os.getpid()
MAP = pathlib.Path(f"/tmp/perf-{PID}.map")
atexit.register(MAP.unlink, missing_ok=True)
addresses = {}


def address_of(function):
    if isinstance(function, int):
        return function
    if function == "[kernel]":
        return KERNEL
    return addresses.setdefault(function, CODE + 16 * len(addresses))


def encoded(text):
    return text if isinstance(text, bytes) else text.encode()


def padded(data, size=8):
    return data + bytes(size - len(data) % size)


pack_origin, pack_fields = struct.Struct("<IIQI4x").pack, struct.Struct("<IQQQQ").pack


@functools.lru_cache(maxsize=1024)
def marker_parts(kind, text, counters_size, flags):
    """What stays the same from one such marker to the next."""
    text = encoded(text) + b"\0"
    tail = struct.pack("<I", len(text) << 16 | 52 + counters_size) + padded(text)
    raw_size = 48 + counters_size + len(tail)
    head = struct.pack("<IHHQQ", 9, 2, 52 + raw_size, MARKERS, 0)
    return head, struct.pack("<I9xBH", raw_size, KINDS.index(kind), flags), tail


class Span:
    def __init__(self, thread, name):
        self.thread, self.name = thread, name

    def __enter__(self):
        return self.thread

    def __exit__(self, *_):
        self.thread.emit("end", 0, self.name)


class Thread:
    def __init__(self, trace, pid, tid, now):
        self.trace, self.pid, self.tid, self.now = trace, pid, tid, now
        self.cpu = 0
        self.seq = 0
        self.caller = 0  # the return address of its markers
        self.until_sample = trace.period
        self.counts = [0] * len(trace.counters)
        self.missed = 0
        self.is_losing = False

    def add(self, kind, body=b"", misc=0, event=SAMPLING_EVENT):
        trailer = struct.pack("<IIQIIQ", self.pid, self.tid, self.now, self.cpu, 0, event)
        self.trace.add(self.now, kind, misc, body + trailer)

    def sample(self, event, stack):
        frames = [address_of(function) for function in stack]
        body = struct.pack("<QQIIQII", event, frames[0], self.pid, self.tid, self.now, self.cpu, 0)
        in_kernel = frames[0] == KERNEL
        if self.trace.stacks:
            chain = [2**64 - 128, KERNEL] * in_kernel + [2**64 - 512] + frames[in_kernel:]
            body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)
        self.trace.add(self.now, 9, 1 if in_kernel else 2, body)

    def emit(self, kind, value=0, text="", start=0, end=0, flags=0):
        self.seq += 1
        if self.is_losing:
            self.trace.lost += 1
            return self
        counters = b""
        if self.counts:
            values = self.counts + [0] * (8 - len(self.counts))
            counters = struct.pack("<IIQQ8Q", len(self.counts), 0, self.tid, self.missed, *values)
        head, middle, tail = marker_parts(kind, text, len(counters), flags)
        origin = pack_origin(self.pid, self.tid, self.now, self.cpu)
        fields = pack_fields(self.seq, value % 2**64, self.caller, start, end)
        marker = b"".join((head, origin, middle, fields, tail[:4], counters, tail[4:]))
        self.trace.records.append((self.now, marker))
        return self

    def mark(self, text, value=0):
        return self.emit("mark", value, text)

    def begin(self, name, value=0):
        return self.emit("begin", value, name)

    def end(self, name):
        return self.emit("end", 0, name)

    def label(self, key, text, limit=3840):
        """A text beyond the limit is cut, and flagged as truncated."""
        if isinstance(text, int):
            return self.emit("label_u64", text, key)
        key, text = encoded(key), encoded(text)
        return self.emit("label", len(key), key + b"=" + text[:limit], flags=len(text) > limit)

    def context(self, number):
        return self.emit("context", number)

    def span(self, name, value=0):
        """For a with statement."""
        return Span(self.emit("begin", value, name), name)

    @contextlib.contextmanager
    def losing(self):
        """The markers inside are lost."""
        self.is_losing, before = True, self.trace.lost
        yield
        self.is_losing = False
        self.add(2, struct.pack("<QQ", MARKERS, self.trace.lost - before), event=MARKERS)

    def work(self, ns, *stack, **counts):
        """The stack starts with the function at work."""
        for name, count in counts.items():
            self.counts[self.trace.counters.index(name.replace("_", "-"))] += count
        while ns >= self.until_sample:
            ns -= self.until_sample
            self.now += self.until_sample
            if stack[:1] != ("[kernel]",) or not self.trace.user_only:
                self.sample(SAMPLING_EVENT, stack or ["work"])
            self.now += self.trace.sample_cost
            self.until_sample = self.trace.period - self.trace.sample_cost
        self.until_sample -= ns
        self.now += ns
        return self

    def wait(self, ns, *stack, preempted=False):
        if stack and self.trace.stacks:
            self.sample(WAITS, stack)
        if self.trace.switches:
            self.add(14, misc=1 << 13 | preempted << 14)
        self.now += ns
        if self.trace.switches:
            self.add(14)
        return self

    def wake(self, other, *kernel_stack, irq=None):
        """
        The stack starts with the innermost function. Only /proc/kallsyms can name an address in the
        kernel, so the named frames follow one such address, and get their names from the JIT map.
        """
        chain = [2**64 - 128, KERNEL]
        if kernel_stack:
            chain += [2**64 - 512, *map(address_of, kernel_stack)]
        raw = (WAKEUP_ID, IRQ_FLAGS[irq], self.tid, other.tid, 120, other.cpu)
        body = struct.pack("<QQIIQII", WAKEUPS, KERNEL, self.pid, self.tid, self.now, self.cpu, 0)
        body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)
        if self.trace.wakeups:
            self.trace.add(self.now, 9, 1, body + struct.pack("<IHBxI16xIII", 36, *raw))
        return self

    def name(self, comm):
        self.add(3, struct.pack("<II", self.pid, self.tid) + padded(encoded(comm)))
        return self

    def map(self, start, size, path="//anon", offset=0, build_id=b"", inode=0):
        body = struct.pack("<IIQQQ", self.pid, self.tid, start, size, offset)
        identity = struct.pack("<B3x20s", len(build_id), build_id)
        body += struct.pack("<8xQ8x", inode) if inode else identity
        body += struct.pack("<II", 5, 2) + padded(encoded(path))
        self.add(10, body, 2 | bool(build_id) << 14)
        return self

    def fork(self, pid):
        child = Thread(self.trace, pid, pid, self.now)
        child.seq, child.cpu = self.seq, self.cpu
        self.add(7, struct.pack("<IIIIQ", pid, self.pid, pid, self.tid, self.now))
        return child

    def exit(self):
        self.add(4, struct.pack("<IIIIQ", self.pid, 0, self.tid, 0, self.now))

    def lose_records(self, count):
        self.add(2, struct.pack("<QQ", 0, count))


class TraceBuilder:
    def __init__(self, period=MS, counters=(), stacks=False, switches=True, **options):
        self.period, self.counters = period, list(counters)
        self.stacks, self.switches = stacks, switches
        self.sample_cost = options.pop("sample_cost", 0)
        self.user_only = options.pop("user_only", False)
        self.wakeups = options.pop("wakeups", False)  # True for --wakeups=own, or "all"
        self.missed_ppm = options.pop("missed_ppm", {})  # by the index of the event
        assert not options
        self.records, self.lost = [], 0
        self.main = Thread(self, PID, PID, START)
        self.main.add(3, struct.pack("<II", PID, PID) + padded(b"built"))
        self.main.add(1, struct.pack("<IIQQQ", PID, PID, CODE, 1 << 30, 0) + padded(b"//anon"), 2)

    def thread(self, number):
        return Thread(self, PID, PID + number, START)

    def system_gauge(self, name, start, end, ns, pid=0, cpu=0):
        """A counter that markrec polls, "throttled" or "steal", rose by ns from start to end."""
        recorder = Thread(self, 1 << 22, 1 << 22, end)
        recorder.seq, recorder.cpu = -1, cpu
        recorder.emit("gauge", ns, f"markrec.{name}_ns", start, pid)

    def add(self, time, kind, misc, body):
        self.records.append((time, record(kind, body, misc)))

    def attr(self, kind, config, period, more_fields=0):
        fields = 1 << 16 | 1 << 7 | 7 | more_fields
        flags = self.user_only << 5 | 1 << 18 | 1 << 25 | self.switches << 26
        head = struct.pack("<IIQQQQQ", kind, 128, config, period, fields, 0, flags)
        return (head + bytes(44) + struct.pack("<i", 1)).ljust(128, b"\0")

    def events(self):
        yield "cpu-clock", self.attr(1, 0, self.period, self.stacks << 5), SAMPLING_EVENT
        if self.stacks:
            yield "context-switches", self.attr(1, 3, 1, 1 << 5), WAITS
        if self.wakeups:
            yield "sched:sched_waking", self.attr(2, WAKEUP_ID, 1, 1 << 5 | 1 << 10), WAKEUPS
        yield "perfmark:marker", self.attr(2, 65000, 1, 1 << 10), MARKERS
        for number, name in enumerate(self.counters, FIRST_COUNTER):
            yield name, self.attr(*COUNTERS[name], 0), number

    def tracing_data(self):
        fields = FIELDS + (("counters[88]", 52, 88),) * bool(self.counters)
        lines = [f"\tfield:u8 {name};\toffset:{at};\tsize:{size};\n" for name, at, size in fields]
        text = ("name: marker\nID: 65000\nformat:\n" + "".join(lines)).encode()
        head = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
        head += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        head += struct.pack("<II", 0, 1 + bool(self.wakeups))
        if self.wakeups:
            head += b"sched\0" + struct.pack("<IQ", 1, len(WAKEUP_FORMAT)) + WAKEUP_FORMAT
        head += b"perfmark\0" + struct.pack("<IQ", 1, len(text))
        return head + text + bytes(16)

    def recording(self, is_sorted=True):
        def string(text):
            return struct.pack("<I", len(padded(text.encode(), 64))) + padded(text.encode(), 64)

        events = [(name, attr, struct.pack("<Q", number)) for name, attr, number in self.events()]
        names = struct.pack("<II", len(events), 128) + b"".join(
            attr + struct.pack("<I", 1) + string(name) + ids for name, attr, ids in events
        )
        # Otherwise the markers follow the other records, in the order in which they were added.
        order = operator.itemgetter(0) if is_sorted else lambda each: each[1][8:16] == MARKER_ID
        data = b"".join([each for _, each in sorted(self.records, key=order)])
        version = "markrec 0" + "; all wake-ups" * (self.wakeups == "all")
        for event, missed in self.missed_ppm.items():
            version += f"; multiplexed event={event} missed_ppm={missed}"
        features = {1: self.tracing_data(), 5: string(version), 12: names, 21: bytes(16)}
        return Recording([(attr, ids) for _, attr, ids in events], data, features)

    def save(self, path="perf.data", **options):
        pathlib.Path(path).write_bytes(self.recording(**options).plain())
        MAP.write_bytes(b"".join(b"%x 10 %s\n" % (at, encoded(f)) for f, at in addresses.items()))
