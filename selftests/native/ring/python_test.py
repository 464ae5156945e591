#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The Python module, in the interpreter that it was built for."""

import os
import textwrap
from pathlib import Path

from tap import BUILD, as_json, contains, expect, markrec, run, run_tests, same, spans

PYTHON = os.getenv("PYTHON") or "/usr/bin/python3"
ENVIRONMENT = os.environ | {"PYTHONPATH": f"{BUILD}/python"}

# With a sample at each page fault, touch(n) is worth at least n * PAGES samples, at any speed.
PAGES = 500
PRELUDE = f"""
import asyncio, gc, inspect, mmap, sys, threading, time
import perfmark
from perfmark import gauge, label, mark, span
gc.disable()
gc.callbacks.remove(perfmark.gc_callback)

def touch(units=1):
    with mmap.mmap(-1, units * {PAGES} * mmap.PAGESIZE) as memory:
        for at in range(0, len(memory), mmap.PAGESIZE):
            memory[at] = 1

def raises(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind:
        return
    raise AssertionError((function, arguments))
"""


def record(program):
    """The program must pass with and without a recorder. Returns the instances, as they end."""
    Path("app.py").write_text(PRELUDE + textwrap.dedent(program))
    command = [PYTHON, "-X", "dev", "app.py"]
    assert "Warning" not in run(*command, env=ENVIRONMENT).err
    options = ["--transport=ring", "-e", "page-faults:u", "-c", 1, "-m", "8M"]
    done = markrec(*options, "--", *command, env=ENVIRONMENT)
    assert "Traceback" not in done.err and "Warning" not in done.err, done.err
    rows = as_json("report", "--instances")["instances"]
    same({row["status"] for row in rows} - {"ok"}, set())
    return [row | {"work": (row["samples"] or 0) // PAGES} for row in rows]


def summary(rows):
    return sorted((row["name"], row["parent"] or "", row["work"]) for row in rows)


def test_spans_labels_marks_and_gauges():
    inner, outer = record(
        r"""
        class Rude:
            def __str__(self): raise ValueError
        with span("outer", 2**63, customer="zoë", items=3, debt=-1, yes=True, rude=Rude()):
            try:
                with span("in\udc80ner", value=-1):
                    label("path", b"x")
                    raise KeyError
            except KeyError:
                mark("caught", value=7)
            gauge("depth", -5)
        """
    )
    expect(inner, name=r"in\udc80ner", value=str(2**64 - 1), parent="outer", path="b'x'")
    expect(outer, value=str(2**63), customer="zoë", items="3", debt="-1", yes="True")
    expect(outer, rude="<unprintable Rude>")
    contains(markrec("script").out, " 7 caught")
    expect(as_json("report")["gauges"][0], name="depth", min=-5)


def test_wrong_arguments_fail_with_or_without_a_recorder():
    record(
        """
        for arguments in [(), (1,), (b"x",), ("x", "y"), ("x", 1.5), ("x", 1, 2), (len,)]:
            raises(TypeError, span, *arguments)
        raises(TypeError, span, "x", 1, value=2)
        raises(TypeError, span("x"), 5)
        raises(TypeError, span("x"))
        raises(TypeError, label, 1, 2)
        raises(TypeError, mark, None)
        raises(TypeError, mark, "x", "y")
        raises(TypeError, gauge, "x", 1.5)
        raises(OverflowError, gauge, "x", 2**63)
        with span("x"): pass
        """
    )


def test_decorated_functions_stay_what_they_were():
    rows = record(
        """
        @span("factorial", sort="deep")
        def factorial(n, *, unit=1):
            "Its documentation."
            return n * factorial(n - 1) if n else unit
        class Shop:
            @span("method")
            def method(self): return self
            @span("class")
            @classmethod
            def make(cls): return cls()
            @span("x")
            async def coroutine(self): pass
            @span("x")
            def generator(self): yield
            @span("x")
            async def stream(self): yield
        assert factorial(2) == 2 and factorial.__doc__ == "Its documentation."
        assert str(inspect.signature(factorial)) == "(n, *, unit=1)"
        assert isinstance(Shop.make().method(), Shop)
        assert inspect.iscoroutinefunction(Shop().coroutine)
        assert inspect.isgeneratorfunction(Shop.generator)
        assert inspect.isasyncgenfunction(Shop.stream)
        """
    )
    same([row["depth"] for row in rows], [2, 1, 0, 0, 0])
    same([row["sort"] for row in rows], ["deep"] * 3 + [None] * 2)


TASKS = """
    async def request(units):
        with span("request", units):
            for _ in range(2):
                await query(units)
                await asyncio.sleep(0.002)
                touch(units)
            label("units", units)
    @span("query")
    async def query(units):
        await asyncio.sleep(0.002)
        touch(units)
    async def housekeeping():
        for _ in range(5):
            await asyncio.sleep(0.001)
            touch(2)
    async def main():
        asyncio.get_running_loop().call_later(0.001, touch, 2)
        await asyncio.gather(request(1), housekeeping(), request(2))
"""


def check_tasks(rows, parent):
    queries = [("query", "request", units) for units in (1, 1, 2, 2)]
    same(summary(rows), [*queries, ("request", parent, 4), ("request", parent, 8)])
    assert all(row["unattended_ns"] > 0 and row["duration_ns"] > 1_900_000 for row in rows)
    assert all(row["units"] == row["value"] for row in rows if row["name"] == "request")


def test_a_task_is_charged_only_while_it_runs():
    check_tasks(record(TASKS + "    asyncio.run(main())"), "")


def test_under_another_event_loop_a_decorated_task_is_charged_so_too():
    """The module hooks a class that this loop does not use, as with uvloop."""
    program = """
    class Handle(asyncio.Handle): pass
    asyncio.Handle = Handle
    request = span("task")(request)
    asyncio.run(main())
    """
    check_tasks([row for row in record(TASKS + program) if row["depth"]], "task")


def test_cancelled_abandoned_and_shared_spans_end_in_their_own_tasks():
    rows = record(
        """
        shared = span("shared")
        async def wait(number, future):
            with span("wait", number), shared:
                await future
        @span("wait", 3)
        async def abandoned(future):
            await future
        async def main():
            loop = asyncio.get_running_loop()
            loop.set_exception_handler(lambda *_: None)
            cancelled = asyncio.create_task(wait(1, loop.create_future()))
            finished = asyncio.create_task(wait(2, future := loop.create_future()))
            await asyncio.sleep(0)
            cancelled.cancel()
            future.set_result(None)
            await asyncio.wait([cancelled, finished])
            asyncio.create_task(abandoned(loop.create_future()))
            await asyncio.sleep(0)
            with span("wait", 4):
                gc.collect()
                touch()
        asyncio.run(main())
        """
    )
    same([row["value"] for row in rows], list("010234"))
    same([row["parent"] for row in rows], ["wait", None, "wait", None, None, None])
    same([row["work"] for row in rows], [0, 0, 0, 0, 0, 1])


def test_event_loops_on_several_threads():
    rows = record(
        """
        @span("job")
        async def job():
            await asyncio.sleep(0.001)
            touch()
        async def main():
            await asyncio.gather(job(), job())
        threads = [threading.Thread(target=asyncio.run, args=[main()]) for _ in range(3)]
        for thread in threads: thread.start()
        """
    )
    same(summary(rows), [("job", "", 1)] * 6)


def test_a_generator_is_not_charged_with_its_consumers_work():
    rows = record(
        """
        @span("items")
        def items():
            try:
                with span("inside"):
                    touch()
                    assert (yield 1) == "sent"
                    touch()
                yield 2
            except KeyError:
                yield "caught"
            return "result"
        with span("consumer"):
            one, two = items(), items()
            assert next(one) == next(two) == 1
            touch(3)
            assert one.send("sent") == 2 and one.throw(KeyError) == "caught"
            try: next(one)
            except StopIteration as stop: assert stop.value == "result"
            two.close()
        """
    )
    inside = [("inside", "items", units) for units in (1, 2)]
    items = [("items", "consumer", units) for units in (1, 2)]
    same(summary(rows), [("consumer", "", 6), *inside, *items])


def test_generators_in_a_task_are_complete_spans():
    rows = record(
        """
        closed = []
        @span("stream")
        async def stream():
            try:
                await asyncio.sleep(0.002)
                assert (yield 1) == "sent"
                yield 2
            except KeyError:
                yield "caught"
            finally:
                await asyncio.sleep(0)
                closed.append(True)
        @span("items")
        def items():
            touch()
            yield
        async def main():
            global left_open
            with span("request"):
                one = stream()
                assert await anext(one) == 1 and await one.asend("sent") == 2
                assert await one.athrow(KeyError) == "caught"
                assert [item async for item in one] == []
                list(items())
            await anext(left_open := stream())
        asyncio.run(main())
        assert closed == [True, True]
        """
    )
    wanted = [("items", "request", 0), ("request", "", 1), ("stream", "", 0)]
    same(summary(rows), [*wanted, ("stream", "request", 0)])
    assert all(row["duration_ns"] > 1_900_000 for row in rows if row["name"] == "stream")


def test_a_collection_is_a_span_inside_the_one_that_it_interrupts():
    collection, _ = record(
        """
        gc.collect()
        for _ in range(10):
            cycle = []
            cycle.append(span("never entered", cycle=cycle))
        del cycle
        gc.callbacks.append(perfmark.gc_callback)
        with span("request"):
            gc.collect(1)
        gc.callbacks.clear()
        """
    )
    expect(collection, name="gc", value="1", parent="request", collected="20")


def test_importing_the_module_turns_collections_on():
    program = "import gc, perfmark; gc.collect()"
    markrec("--transport=ring", "--", PYTHON, "-c", program, env=ENVIRONMENT)
    assert spans()["gc"]["count"]


def test_no_call_releases_the_gil():
    """The other thread wants the GIL, but will not ask for it for a long time."""
    record(
        """
        ran, go = [], threading.Lock()
        go.acquire()
        sys.setswitchinterval(1000)
        threading.Thread(target=lambda: go.acquire() and ran.append(True)).start()
        async def main():
            go.release()
            for number in range(10000):
                with span("request", number, key="text"):
                    label("a", 1), mark("b"), gauge("c", 1)
            assert not ran
        asyncio.run(main(), debug=False)
        """
    )


def test_no_call_leaks_memory():
    record(
        r"""
        async def main():
            for number in range(4000):
                if number == 1000:
                    gc.collect()
                    before = sys.getallocatedblocks()
                with span(f"r\udc80{number % 2}", number, key=number / 2, big=2**70 + number):
                    label(f"a{number % 2}", [number]), mark(f"b{number}"), gauge("c", number)
                    await span("x", value=number + 999)(asyncio.sleep)(0)
            gc.collect()
            assert sys.getallocatedblocks() < before + 500
        asyncio.run(main(), debug=False)
        """
    )


run_tests()
