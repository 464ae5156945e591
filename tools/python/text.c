// SPDX-License-Identifier: MIT
#include "text.h"

#include <perfmark.h>

int text_check(PyObject *object, const char *what)
{
	if (PyUnicode_Check(object))
		return 0;
	PyErr_Format(PyExc_TypeError, "%s must be a str, not %.100s", what,
		     Py_TYPE(object)->tp_name);
	return -1;
}

/* A str caches its UTF-8, so PyUnicode_AsUTF8() cannot fail on the result. */
PyObject *text_encodable(PyObject *text)
{
	PyObject *bytes;

	if (PyUnicode_AsUTF8AndSize(text, NULL))
		return Py_NewRef(text);

	PyErr_Clear();
	bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
	text = bytes ? PyUnicode_FromEncodedObject(bytes, "utf-8", NULL) : NULL;
	Py_XDECREF(bytes);
	if (text && !PyUnicode_AsUTF8AndSize(text, NULL))
		Py_CLEAR(text);
	return text;
}

static PyObject *text_of(PyObject *value)
{
	PyObject *text = PyObject_Str(value);

	if (!text && PyErr_ExceptionMatches(PyExc_Exception)) {
		PyErr_Clear();
		text = PyUnicode_FromFormat("<unprintable %.100s>", Py_TYPE(value)->tp_name);
	}
	if (text)
		Py_SETREF(text, text_encodable(text));
	return text;
}

static int emit_by_type(const char *key, PyObject *value)
{
	PyObject *text;

	if (PyLong_CheckExact(value)) {
		const unsigned long long number = PyLong_AsUnsignedLongLong(value);

		if (!PyErr_Occurred()) {
			perf_marker_label_u64(key, number);
			return 0;
		}
		PyErr_Clear();
	}
	text = text_of(value);
	if (!text)
		return -1;
	perf_marker_label(key, PyUnicode_AsUTF8(text));
	Py_DECREF(text);
	return 0;
}

int label_emit(PyObject *key, PyObject *value)
{
	PyObject *text = text_encodable(key);
	const int err = text ? emit_by_type(PyUnicode_AsUTF8(text), value) : -1;

	Py_XDECREF(text);
	return err;
}
