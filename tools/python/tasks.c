// SPDX-License-Identifier: MIT
#include "tasks.h"

#include <perfmark.h>

/* The GIL guards these. */
static PyObject *open_spans; /* a dict: a task's address -> how many it has, which is not 0 */
static PyObject *hook_installer; /* NULL once it has been called */
static PyObject *asyncio_name, *self_name;
static PyObject *get_running_loop, *current_task; /* NULL until the program imports asyncio */

static __thread uint64_t task_in_context;
static __thread uint64_t context_before;

void tasks_set_hook_installer(PyObject *install_hook)
{
	Py_XSETREF(hook_installer, Py_NewRef(install_hook));
}

int tasks_init(void)
{
	asyncio_name = PyUnicode_InternFromString("asyncio");
	self_name = asyncio_name ? PyUnicode_InternFromString("__self__") : NULL;
	open_spans = self_name ? PyDict_New() : NULL;
	return open_spans ? 0 : -1;
}

/* Importing asyncio would slow down a program that does not use it. It may be half imported. */
static bool has_asyncio(void)
{
	PyObject *module, *names;

	if (current_task)
		return true;
	module = PyDict_GetItem(PyImport_GetModuleDict(), asyncio_name);
	if (!module || !PyModule_Check(module))
		return false;

	names = PyModule_GetDict(module);
	Py_XSETREF(get_running_loop, Py_XNewRef(PyDict_GetItemString(names, "_get_running_loop")));
	if (get_running_loop)
		current_task = Py_XNewRef(PyDict_GetItemString(names, "current_task"));
	return current_task;
}

static int install_hook_once(PyObject *loop)
{
	PyObject *installer = hook_installer, *result;

	if (!installer)
		return 0;
	hook_installer = NULL;
	result = PyObject_CallOneArg(installer, loop);
	Py_DECREF(installer);
	Py_XDECREF(result);
	return result ? 0 : -1;
}

int task_find_running(uint64_t *task)
{
	PyObject *loop, *running = NULL;

	*task = 0;
	if (!has_asyncio())
		return 0;
	loop = PyObject_CallNoArgs(get_running_loop);
	if (!loop)
		return -1;

	if (loop == Py_None)
		running = Py_NewRef(Py_None);
	else if (!install_hook_once(loop))
		running = PyObject_CallOneArg(current_task, loop);
	Py_DECREF(loop);
	if (!running)
		return -1;
	*task = running == Py_None ? 0 : (uintptr_t)running;
	Py_DECREF(running);
	return 0;
}

void task_switch(uint64_t task)
{
	uint64_t before;

	if (task == task_in_context)
		return;
	before = perf_marker_context(task ? task : context_before);
	if (!task_in_context)
		context_before = before;
	task_in_context = task;
}

static int set_count(PyObject *key, long count)
{
	PyObject *number = PyLong_FromLong(count);
	const int err = number ? PyDict_SetItem(open_spans, key, number) : -1;

	Py_XDECREF(number);
	return err;
}

int task_count_span(uint64_t task, long change)
{
	PyObject *key = PyLong_FromUnsignedLongLong(task), *before;
	long count;
	int err = 0;

	if (!key)
		return -1;
	before = PyDict_GetItem(open_spans, key);
	count = (before ? PyLong_AsLong(before) : 0) + change;
	if (count > 0)
		err = set_count(key, count);
	else if (before)
		err = PyDict_DelItem(open_spans, key);
	Py_DECREF(key);
	return err;
}

static int follow(uint64_t task)
{
	PyObject *key = PyLong_FromUnsignedLongLong(task);

	if (!key)
		return -1;
	task_switch(PyDict_GetItem(open_spans, key) ? task : 0);
	Py_DECREF(key);
	return 0;
}

int task_follow_running(void)
{
	uint64_t task;

	if (!PyDict_GET_SIZE(open_spans)) {
		task_switch(0);
		return 0;
	}
	return task_find_running(&task) ? -1 : follow(task);
}

/* A task's callbacks are its bound methods. */
int task_follow_callback(PyObject *callback)
{
	PyObject *owner =
		PyDict_GET_SIZE(open_spans) ? PyObject_GetAttr(callback, self_name) : NULL;
	int err;

	if (!owner) {
		if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
			return -1;
		PyErr_Clear();
		task_switch(0);
		return 0;
	}
	err = follow((uintptr_t)owner);
	Py_DECREF(owner);
	return err;
}
