/* SPDX-License-Identifier: MIT */
/*
 * An asyncio task with an open span is a fiber: its address is its thread's context while it runs.
 * Each call sets the running task's context, so spans pair up under any event loop. A hook around
 * the loop's callbacks, in __init__.py, leaves the context as soon as the task suspends.
 *
 * A function that returns an int returns -1 with an exception, or 0.
 */
#ifndef PERFMARK_PYTHON_TASKS_H
#define PERFMARK_PYTHON_TASKS_H

#include "text.h"

int tasks_init(void);

/* install_hook(loop) is called once, at the first span in a task. */
void tasks_set_hook_installer(PyObject *install_hook);

/* Gives the running task, or 0. */
int task_find_running(uint64_t *task);

/* With 0, the thread goes back to the context that it had before. */
void task_switch(uint64_t task);

/* Counts a span that the task opens (1) or closes (-1). */
int task_count_span(uint64_t task, long change);

/* Switches to the running task if that has an open span, and otherwise to none. */
int task_follow_running(void);

/* The same for the task that a callback of the event loop is about to resume. */
int task_follow_callback(PyObject *callback);

#endif
