// SPDX-License-Identifier: MIT
#include "span.h"

#include <perfmark.h>

#include "tasks.h"

struct span {
	PyVarObject head; /* its size is the number of keywords */
	PyObject *name; /* from text_encodable() */
	PyObject *keys; /* a tuple, or NULL */
	uint64_t value;
	uint64_t task; /* that began it while somebody listened, or 0 */
	unsigned int entries;
	bool is_shared; /* it has been entered twice at once, so `task` says nothing */
	PyObject *labels[]; /* for each key; NULL for the keyword "value" */
};

static PyObject *decorator;
static struct span *spare; /* the memory of the last span that had no keywords */

void span_set_decorator(PyObject *decorate)
{
	Py_XSETREF(decorator, Py_NewRef(decorate));
}

static struct span *span_allocate(Py_ssize_t count)
{
	struct span *span = spare;

	if (count || !span)
		return PyObject_GC_NewVar(struct span, &span_type, count);
	spare = NULL;
	return (struct span *)PyObject_InitVar(&span->head, &span_type, 0);
}

static struct span *span_new(PyObject *name, uint64_t value, PyObject *keys,
			     PyObject *const *labels)
{
	const Py_ssize_t count = keys ? PyTuple_GET_SIZE(keys) : 0;
	struct span *span = span_allocate(count);

	if (!span)
		return NULL;
	span->name = Py_NewRef(name);
	span->keys = Py_XNewRef(keys);
	span->value = value;
	span->task = 0;
	span->entries = 0;
	span->is_shared = false;
	for (Py_ssize_t i = 0; i < count; i++)
		span->labels[i] = Py_XNewRef(labels[i]);
	/* Only a label can be part of a cycle. */
	if (count)
		PyObject_GC_Track(span);
	return span;
}

static int span_traverse(PyObject *self, visitproc visit, void *arg)
{
	for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
		Py_VISIT(((struct span *)self)->labels[i]);
	return 0;
}

static void span_free(PyObject *self)
{
	struct span *span = (struct span *)self;

	PyObject_GC_UnTrack(self);
	for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
		Py_XDECREF(span->labels[i]);
	Py_XDECREF(span->keys);
	Py_DECREF(span->name);
	if (Py_SIZE(self) || spare)
		PyObject_GC_Del(self);
	else
		spare = span;
}

static int take_value(struct span *span, PyObject *positional)
{
	PyObject *number = Py_XNewRef(positional);

	for (Py_ssize_t i = 0; i < Py_SIZE(span); i++) {
		if (PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(span->keys, i), "value"))
			continue;
		if (number) {
			Py_DECREF(number);
			PyErr_SetString(PyExc_TypeError, "span() got its value twice");
			return -1;
		}
		number = span->labels[i];
		span->labels[i] = NULL;
	}
	if (!number)
		return 0;
	span->value = PyLong_AsUnsignedLongLongMask(number);
	Py_DECREF(number);
	return span->value == UINT64_MAX && PyErr_Occurred() ? -1 : 0;
}

static PyObject *span_create(PyObject *Py_UNUSED(type), PyObject *const *args,
			     size_t count_and_flag, PyObject *keys)
{
	const Py_ssize_t count = PyVectorcall_NARGS(count_and_flag);
	struct span *span;
	PyObject *name;

	if (count < 1 || count > 2)
		return PyErr_Format(PyExc_TypeError,
				    "span() takes a name and at most a value, not %zd arguments",
				    count);
	name = text_check(args[0], "a span's name") ? NULL : text_encodable(args[0]);
	if (!name)
		return NULL;

	span = span_new(name, 0, keys, args + count);
	Py_DECREF(name);
	if (span && take_value(span, count == 2 ? args[1] : NULL))
		Py_CLEAR(span);
	return (PyObject *)span;
}

static PyObject *span_exit(PyObject *self, PyObject *const *Py_UNUSED(args),
			   Py_ssize_t Py_UNUSED(count))
{
	struct span *span = (struct span *)self;
	uint64_t task = span->task;

	span->task = 0;
	span->entries -= span->entries > 0;
	if (!task && !span->is_shared && !perf_marker_enabled())
		Py_RETURN_NONE;
	if (span->is_shared && task_find_running(&task))
		return NULL;

	/* The collector closes an abandoned coroutine from whichever task happens to run. */
	task_switch(task);
	perf_marker_end(PyUnicode_AsUTF8(span->name));
	if (task && (task_count_span(task, -1) || task_follow_running()))
		return NULL;
	Py_RETURN_NONE;
}

static int span_begin(struct span *span)
{
	if (task_find_running(&span->task) || (span->task && task_count_span(span->task, 1)))
		return -1;

	task_switch(span->task);
	perf_marker_begin(PyUnicode_AsUTF8(span->name), span->value);
	for (Py_ssize_t i = 0; i < Py_SIZE(span); i++)
		if (span->labels[i] && label_emit(PyTuple_GET_ITEM(span->keys, i), span->labels[i]))
			return -1;
	return 0;
}

static PyObject *span_enter(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct span *span = (struct span *)self;

	span->is_shared |= span->entries++;
	return perf_marker_enabled() && span_begin(span) ? NULL : Py_NewRef(self);
}

static PyObject *span_copy(PyObject *self, PyObject *Py_UNUSED(unused))
{
	const struct span *span = (struct span *)self;

	return (PyObject *)span_new(span->name, span->value, span->keys, span->labels);
}

static PyObject *span_complete(PyObject *self, PyObject *args)
{
	const struct span *span = (struct span *)self;
	unsigned long long start, end;

	if (!PyArg_ParseTuple(args, "KK", &start, &end) || task_follow_running())
		return NULL;
	perf_marker_span(PyUnicode_AsUTF8(span->name), span->value, start, end);
	Py_RETURN_NONE;
}

static PyObject *span_decorate(PyObject *self, PyObject *args, PyObject *keywords)
{
	if (keywords || PyTuple_GET_SIZE(args) != 1 || !decorator)
		return PyErr_Format(PyExc_TypeError, "a span decorates one function");
	return PyObject_CallFunctionObjArgs(decorator, self, PyTuple_GET_ITEM(args, 0), NULL);
}

static PyMethodDef span_methods[] = {
	{ "__enter__", span_enter, METH_NOARGS, NULL },
	{ "__exit__", (PyCFunction)(void (*)(void))span_exit, METH_FASTCALL, NULL },
	{ "_copy", span_copy, METH_NOARGS, NULL },
	{ "_complete", span_complete, METH_VARARGS, NULL },
	{},
};

PyTypeObject span_type = {
	PyVarObject_HEAD_INIT(NULL, 0).tp_name = "perfmark.span",
	.tp_doc =
		"span(name, /, value=0, **labels)\n--\n\nA span, as a context manager or a decorator.",
	.tp_basicsize = sizeof(struct span),
	.tp_itemsize = sizeof(PyObject *),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.tp_vectorcall = span_create,
	.tp_dealloc = span_free,
	.tp_traverse = span_traverse,
	.tp_call = span_decorate,
	.tp_methods = span_methods,
};
