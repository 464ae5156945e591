// SPDX-License-Identifier: MIT
/*
 * perfmark._core: all of the Python module that emits markers. No call releases the GIL: taking it
 * back from a busy thread would cost 5 ms. Arguments are checked whether or not anybody listens, so
 * that a recording cannot make a program fail.
 */
#include "span.h"
#include "tasks.h"

#include <perfmark.h>

#define GC_SPAN "gc"

static PyObject *none_unless(int err)
{
	return err ? NULL : Py_NewRef(Py_None);
}

static PyObject *enabled(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	return PyBool_FromLong(perf_marker_enabled());
}

static PyObject *call_label(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *key, *value;

	if (!PyArg_ParseTuple(args, "UO:label", &key, &value))
		return NULL;
	return none_unless(perf_marker_enabled() &&
			   (task_follow_running() || label_emit(key, value)));
}

static PyObject *call_mark(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "", "value", NULL };
	PyObject *text, *number = NULL;
	const char *bytes;
	Py_ssize_t size;
	uint64_t value;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "U|O:mark", (char **)names, &text,
					 &number))
		return NULL;
	value = number ? PyLong_AsUnsignedLongLongMask(number) : 0;
	if (PyErr_Occurred() || !perf_marker_enabled())
		return none_unless(PyErr_Occurred() != NULL);

	text = task_follow_running() ? NULL : text_encodable(text);
	if (!text)
		return NULL;
	bytes = PyUnicode_AsUTF8AndSize(text, &size);
	perf_marker_write(value, bytes, (size_t)size);
	Py_DECREF(text);
	Py_RETURN_NONE;
}

static PyObject *call_gauge(PyObject *Py_UNUSED(module), PyObject *args)
{
	long long level;
	PyObject *name;

	if (!PyArg_ParseTuple(args, "UL:gauge", &name, &level))
		return NULL;
	if (!perf_marker_enabled())
		Py_RETURN_NONE;

	name = task_follow_running() ? NULL : text_encodable(name);
	if (!name)
		return NULL;
	perf_marker_gauge(PyUnicode_AsUTF8(name), level);
	Py_DECREF(name);
	Py_RETURN_NONE;
}

static uint64_t number_in(PyObject *info, const char *key)
{
	PyObject *number = PyDict_GetItemString(info, key);

	return number && PyLong_Check(number) ? PyLong_AsUnsignedLongLongMask(number) : 0;
}

static PyObject *call_gc_callback(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *phase, *info;

	if (!perf_marker_enabled())
		Py_RETURN_NONE;
	if (!PyArg_ParseTuple(args, "UO!:gc_callback", &phase, &PyDict_Type, &info))
		return NULL;

	if (!PyUnicode_CompareWithASCIIString(phase, "start")) {
		perf_marker_begin(GC_SPAN, number_in(info, "generation"));
	} else {
		perf_marker_label_u64("collected", number_in(info, "collected"));
		perf_marker_end(GC_SPAN);
	}
	Py_RETURN_NONE;
}

static PyObject *set_up(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *decorate, *install_hook;

	if (!PyArg_ParseTuple(args, "OO", &decorate, &install_hook))
		return NULL;
	span_set_decorator(decorate);
	tasks_set_hook_installer(install_hook);
	Py_RETURN_NONE;
}

static PyObject *set_context(PyObject *Py_UNUSED(module), PyObject *number)
{
	const uint64_t id = PyLong_AsUnsignedLongLongMask(number);

	return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLongLong(perf_marker_context(id));
}

static PyObject *in_task(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	uint64_t task;

	return task_find_running(&task) ? NULL : PyBool_FromLong(task != 0);
}

static PyObject *follow_running(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	return none_unless(task_follow_running());
}

static PyObject *follow_callback(PyObject *Py_UNUSED(module), PyObject *callback)
{
	return none_unless(task_follow_callback(callback));
}

static PyObject *leave_task(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	task_switch(0);
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	{ "enabled", enabled, METH_NOARGS,
	  "enabled()\n--\n\nWhether a marker could be recorded now." },
	{ "label", call_label, METH_VARARGS,
	  "label(key, value, /)\n--\n\nPuts a label on the innermost open span." },
	{ "mark", (PyCFunction)(void (*)(void))call_mark, METH_VARARGS | METH_KEYWORDS,
	  "mark(text, /, value=0)\n--\n\nMarks a point in time." },
	{ "gauge", call_gauge, METH_VARARGS,
	  "gauge(name, level, /)\n--\n\nRecords a level, such as a queue's depth." },
	{ "gc_callback", call_gc_callback, METH_VARARGS,
	  "gc_callback(phase, info, /)\n--\n\nIn gc.callbacks, makes a span of each collection." },
	/* The rest is for __init__.py. */
	{ "set_up", set_up, METH_VARARGS, NULL },
	{ "set_context", set_context, METH_O, NULL },
	{ "in_task", in_task, METH_NOARGS, NULL },
	{ "follow_running", follow_running, METH_NOARGS, NULL },
	{ "follow_callback", follow_callback, METH_O, NULL },
	{ "leave_task", leave_task, METH_NOARGS, NULL },
	{},
};

PyMODINIT_FUNC PyInit__core(void)
{
	static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "perfmark._core",
					  .m_size = -1, .m_methods = functions };
	PyObject *module = tasks_init() ? NULL : PyModule_Create(&definition);

	if (module && PyModule_AddType(module, &span_type))
		Py_CLEAR(module);
	return module;
}
