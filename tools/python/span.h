/* SPDX-License-Identifier: MIT */
/* The type perfmark.span. */
#ifndef PERFMARK_PYTHON_SPAN_H
#define PERFMARK_PYTHON_SPAN_H

#include "text.h"

extern PyTypeObject span_type;

/* Calling a span with a function then returns decorate(span, function). */
void span_set_decorator(PyObject *decorate);

#endif
