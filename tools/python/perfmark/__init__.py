# SPDX-License-Identifier: MIT
"""
Puts a program's own markers into a profile.

    with perfmark.span("request", number, customer=name): ...

    @perfmark.span("query")
    async def query(text): ...
"""

# The markers are emitted in C. This file has what must be Python: inspect knows only real
# coroutine and generator functions for what they are.

import functools
import gc
import inspect
import sys
import time
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from . import _core
from ._core import enabled, gauge, gc_callback, label, mark, span

__all__ = ["enabled", "gauge", "gc_callback", "label", "mark", "span"]

_Function = Callable[..., Any]
_Steps = Generator[Any, Any, Any]


@types.coroutine
def _run_steps(steps: Any, suspend: Callable[[], None], resume: Callable[[], None]) -> _Steps:
    """As "yield from steps", with a call before and after each suspension."""
    advance, argument = steps.send, None
    while True:
        try:
            yielded = advance(argument)
        except StopIteration as stop:
            return stop.value
        finally:
            argument = None
        suspend()
        try:
            advance, argument = steps.send, (yield yielded)
        except BaseException as error:
            advance, argument = steps.throw, error
        resume()


def _wrap_function(model: span, function: _Function) -> _Function:
    def wrapper(*args: Any, **keywords: Any) -> Any:
        with model._copy():
            return function(*args, **keywords)

    return wrapper


def _wrap_coroutine(model: span, function: _Function) -> _Function:
    async def wrapper(*args: Any, **keywords: Any) -> Any:
        with model._copy():
            coroutine = function(*args, **keywords)
            if not enabled():
                return await coroutine
            # An event loop that is not asyncio's own has no hook, so follow the task from here.
            return await _run_steps(coroutine, _core.leave_task, _core.follow_running)

    return wrapper


class _GeneratorContext:
    """Makes a generator a fiber, so that its span is not charged with its consumer's work."""

    def resume(self) -> None:
        self.before = _core.set_context(id(self))

    def suspend(self) -> None:
        _core.set_context(self.before)

    def try_resume(self) -> bool:
        """Contexts do not nest: a second would take the thread's time from the first one's spans."""
        if not enabled() or _core.in_task():
            return False
        self.resume()
        if self.before:
            self.suspend()
        return not self.before


def _wrap_generator(model: span, function: _Function) -> _Function:
    def wrapper(*args: Any, **keywords: Any) -> _Steps:
        generator, context = function(*args, **keywords), _GeneratorContext()
        if context.try_resume():
            try:
                with model._copy():
                    return (yield from _run_steps(generator, context.suspend, context.resume))
            finally:
                context.suspend()

        start = time.monotonic_ns()
        try:
            return (yield from generator)
        finally:
            model._complete(start, time.monotonic_ns())

    return wrapper


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """The wrapper closes the generator. At its shutdown the event loop must not do so as well."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(model: span, function: _Function) -> _Function:
    async def wrapper(*args: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator, start = function(*args, **keywords), time.monotonic_ns()
        step = _first_step(generator)
        try:
            while True:
                try:
                    yielded = await step
                except StopAsyncIteration:
                    return
                try:
                    sent = yield yielded
                except BaseException as error:
                    step = generator.athrow(error)
                else:
                    step = generator.asend(sent)
        finally:
            model._complete(start, time.monotonic_ns())

    return wrapper


def _decorate(model: span, function: Any) -> Any:
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(_decorate(model, function.__func__))
    if not callable(function):
        raise TypeError(f"a span decorates a function, not {type(function).__name__}")

    if inspect.iscoroutinefunction(function):
        wrapper = _wrap_coroutine(model, function)
    elif inspect.isasyncgenfunction(function):
        wrapper = _wrap_async_generator(model, function)
    elif inspect.isgeneratorfunction(function):
        wrapper = _wrap_generator(model, function)
    else:
        wrapper = _wrap_function(model, function)
    return functools.wraps(function)(wrapper)


def _hook_asyncio(loop: Any) -> None:
    """asyncio has no public hook that reaches the tasks which already run."""
    handle_type = sys.modules["asyncio"].Handle
    run = handle_type._run

    def run_in_context(handle: Any) -> None:
        _core.follow_callback(handle._callback)
        try:
            run(handle)
        finally:
            _core.leave_task()

    handle_type._run = run_in_context
    # The present callback began without the hook, so another must follow before the loop sleeps.
    loop.call_soon(_core.leave_task)


_core.set_up(_decorate, _hook_asyncio)
gc.callbacks.append(gc_callback)
