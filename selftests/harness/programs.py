# SPDX-License-Identifier: GPL-2.0
"""
Seeded random programs, as lists of steps: (thread, action, value, name). As a command, it runs the
program on its standard input with the real library.
"""

import ast
import concurrent.futures
import ctypes
import os
import random
import sys
import time

NAMES = "xyab"
THREADS, IDS = 3, 4


def generate(seed, steps, is_broken, style="threads"):
    """
    Every kind of span, with labels, contexts and waits. A broken program also has begins with no
    end, ends with no begin, ends in the wrong order, and children that outlive their async span.

    With "threads", several may work in a context, and each ends its spans before it leaves; with
    "late", perhaps just after, and they have other names than its own. With "fibers", one at a time does, and it leaves its spans to the
    next. With "tangled", a thread changes its context at any time, and ends its spans in any.
    """
    chance, program = random.Random(seed), []
    stacks, contexts = [[] for _ in range(THREADS)], [0] * THREADS
    asyncs = {number: [] for number in range(1, IDS + 1)}
    fibers = {number: [] for number in asyncs}
    for value in range(100, 100 + steps):
        thread, name = chance.randrange(THREADS), chance.choice(NAMES)
        number = chance.choice([contexts[thread] or 1, chance.randint(1, IDS)])
        stack, nested = stacks[thread], asyncs[number]
        if style == "fibers" and contexts[thread]:
            stack = fibers[contexts[thread]]
        open_spans = [span for each in (*stacks, *fibers.values()) for span in each]
        has_children = any(number == context for _, context in open_spans)
        may_leave = style != "threads" or not (stack and stack[-1][1])
        may_enter = may_leave and (style != "fibers" or number not in contexts)
        if style == "late":
            may_enter = not any(context for _, context in stack)
        is_late = style == "late" and stack and stack[-1][1] not in (0, contexts[thread])
        actions = {
            "begin": 6 * (len(stack) < 4),
            "end": 9 * bool(stack),
            "async_begin": 3 * (name not in nested),
            "async_end": 5 * bool(nested and (is_broken or not has_children)),
            "context": (3 if style == "tangled" else 6) * may_enter,
            "no_context": 2 * may_leave,
            "span": 2,
            "label": 4,
            "mark": 1,
            "gauge": 1,
            "wait": 4,
            "mistake": 2 * is_broken,
        }
        action = chance.choices(list(actions), list(actions.values()))[0]
        if is_late and action in ("begin", "span", "label"):
            action = "end"
        if style == "late" and action == "begin":
            name = chance.choice("xa" if contexts[thread] else "yb")
        if action == "begin":
            stack.append((name, contexts[thread]))
        elif action == "end":
            name = stack.pop()[0]
        elif action == "async_begin":
            nested.append(name)
        elif action == "async_end":
            name = nested.pop()
        elif action in ("context", "no_context"):
            action, contexts[thread] = "context", number * (action == "context")
            value = contexts[thread]
        elif action == "mistake":
            action = chance.choice(["begin", "end", "async_begin", "async_end"])
            if action == "begin" and contexts[thread] and style == "threads":
                action = "end"
        program.append((thread, action, number if "async" in action else value, name))
    return program


def perform(library, action, value, name):
    number, text = ctypes.c_uint64(value), name.encode()
    if action in ("wait", "sleep"):
        time.sleep(0.03 if action == "sleep" else 0.0001)
    elif action == "span":
        now = time.monotonic_ns()
        library.perf_marker_span(text, number, ctypes.c_uint64(now - 2), ctypes.c_uint64(now))
    elif action == "mark":
        library.perf_marker(number, text)
    elif action == "label":
        library.perf_marker_label(text, b"%d" % value)
    elif action.endswith("context"):
        library.perf_marker_context(number)
    else:
        getattr(library, f"perf_marker_{action}")(text, number)


if __name__ == "__main__":
    # Python cannot load a library that was built with a sanitizer.
    build = os.environ.get("PLAIN_BUILD", os.environ["BUILD"])
    library = ctypes.CDLL(f"{build}/lib/libperfmark.so")
    threads = [concurrent.futures.ThreadPoolExecutor(1) for _ in range(THREADS)]
    for thread, *step in ast.literal_eval(sys.stdin.read()):
        threads[thread].submit(perform, library, *step).result(timeout=60)
