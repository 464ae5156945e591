# SPDX-License-Identifier: GPL-2.0
"""
Builds a server whose slow requests wait for something. Each cause is a function of the scene that
plays one slow request. A thread that is always busy runs beside them all, as a decoy.
"""

from tap import as_json
from trace_builder import MS, PID, US, TraceBuilder

LOCK = ("[kernel]", "futex_wait", "__lll_lock_wait", "serve")
CONDITION = ("[kernel]", "futex_wait", "pthread_cond_timedwait", "take_gil")
READ = ("[kernel]", "read", "serve")
LOOPBACK = ("sock_def_readable", "net_rx_action", "do_softirq", "__dev_queue_xmit")
LONG = 20 * MS


class Scene:
    def __init__(self, **options):
        self.trace = TraceBuilder(**{"stacks": True, "wakeups": True} | options)
        self.server, self.threads = self.trace.main, {}

    def thread(self, name, pid=None):
        if name not in self.threads:
            number = 1 + len(self.threads)
            thread = self.threads[name] = self.trace.thread(number)
            thread.cpu, thread.pid = number, thread.tid if pid else PID
            if pid:
                self.server.now, now = thread.now, self.server.now
                thread = self.threads[name] = self.server.fork(PID + number)
                thread.cpu, thread.seq, self.server.now = number, 0, now
            thread.name(name).work(US)
        return self.threads[name]

    def ready(self, name, before=100 * US, stack=("[kernel]", "nanosleep"), **options):
        """The thread has slept, and runs from a little before the server's present."""
        thread = self.thread(name, **options)
        return thread.wait(max(self.server.now - before - thread.now, 0), *stack)

    def block(self, thread, waker, *stack, kernel=(), irq=None, runqueue=5 * US):
        """The thread blocks until the waker's present."""
        waker.wake(thread, *kernel, irq=irq)
        return thread.wait(waker.now - thread.now + runqueue, *stack)

    def play(self, *causes, requests=600, every=40):
        for number in range(1, requests + 1):
            with self.server.work(30 * US, "accept").span("request", number) as server:
                server.work(300 * US, "lookup", "serve")
                for index, cause in enumerate(causes):
                    if number % every == 1 + index * every // len(causes) and number > 1:
                        cause(self)
                server.work(100 * US, "reply", "serve")
        return self.finish()

    def finish(self, span="request", above="5ms"):
        """Returns the report."""
        end = self.server.now + 50 * MS
        for thread in self.threads.values():
            thread.wait(max(end - thread.now, 0), "[kernel]", "nanosleep")
        decoy = self.thread("decoy")
        decoy.begin("crunching").work(end - decoy.now, "crunch", "decoy_main")
        self.trace.save()
        return as_json("report", "--slow", span, "--above", above)


def lock_holder(scene):
    with scene.ready("compactor").span("compaction") as holder:
        holder.work(LONG, "merge_tables", "compact", "start_thread")
    scene.block(scene.server, holder, *LOCK)


def convoy(scene):
    """Two other threads that waited for the lock get it first."""
    with scene.ready("flusher", 300 * US).span("flush") as waker:
        waker.work(LONG, "write_pages")
    for name in ("reader", "writer"):
        waker = scene.block(scene.ready(name), waker, *LOCK).work(100 * US, "lookup")
    scene.block(scene.server, waker, *LOCK[:-1], "update")


def back_end(scene, kernel=(), irq=None):
    with scene.ready("db", -10 * US, READ, pid=True).span("query") as database:
        database.work(LONG, "slow_query", "main")
    scene.block(scene.server, database, *READ, kernel=kernel, irq=irq)


def sleeping_holder(scene):
    holder = scene.ready("logger").wait(LONG, "[kernel]", "fsync", "write_log").work(20 * US)
    scene.block(scene.server, holder, *LOCK[:-1], "log")


def timer(scene):
    idle = scene.thread("bystander")
    idle.work(scene.server.now + LONG - idle.now, "spin")
    scene.block(scene.server, idle, "[kernel]", "usleep", kernel=["hrtimer_wakeup"], irq="hard")


def preemption(scene):
    hog = scene.thread("hog")
    hog.cpu = scene.server.cpu
    hog.wait(scene.server.now + 1 - hog.now, "[kernel]", "nanosleep").work(LONG, "encode")
    scene.server.wait(LONG + 2, preempted=True)


def quota(scene):
    server = scene.server.wait(LONG, preempted=True)
    scene.trace.system_gauge("throttled", server.now - 4 * MS, server.now + 6 * MS, LONG, PID)


def steal(scene):
    scene.server.now += 2 * LONG
    now = scene.server.now
    scene.trace.system_gauge("steal", now - 4 * MS, now + 6 * MS, 2 * LONG, cpu=scene.server.cpu)


def own_work(scene):
    scene.server.work(LONG, "reload", "serve")


def save_handover():
    """One request that has each state. A thread ends its first wait, and a timer its second."""
    trace = TraceBuilder(stacks=True, wakeups=True)
    server, holder = trace.main, trace.thread(1).name("holder")
    holder.cpu = 1
    holder.begin("backup").work(5 * MS, "write", "main").wake(server).work(5500 * US, "write")
    holder.wake(server, "hrtimer_wakeup", irq="hard").end("backup")
    with server.span("request", 7):
        server.label("customer", "acme").emit("gauge", 3, "depth").work(MS, "parse", "serve")
        server.begin("db").work(MS, "query", "serve").wait(3500 * US, "lock", "serve").end("db")
        server.work(MS, "reply", "serve").wait(2 * MS, "reply", "serve", preempted=True)
        server.work(MS, "reply", "serve").wait(1100 * US, "sleep").work(MS, "reply", "serve")
    trace.save()
