/* SPDX-License-Identifier: MIT */
/* Python's objects as the texts and labels of markers. */
#ifndef PERFMARK_PYTHON_TEXT_H
#define PERFMARK_PYTHON_TEXT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Returns -1, with a TypeError that names `what`, unless the object is a str. */
int text_check(PyObject *object, const char *what);

/* Returns a new reference to the str, or to a copy with its lone surrogates escaped; or NULL. */
PyObject *text_encodable(PyObject *text);

/* Returns -1 with an exception, or 0. A value whose str() fails is no error of the program's. */
int label_emit(PyObject *key, PyObject *value);

#endif
