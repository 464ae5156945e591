/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_FORMAT_H
#define PERFMARK_LIB_FORMAT_H

#include <stdarg.h>
#include <stddef.h>

/*
 * Writes what vsnprintf() would, without the NUL, in a fraction of the time, and returns the
 * length. Supports %d, %i, %u, %x, %s, %c and %%, with l, ll, z or j and without flags. Returns -1
 * for anything else and for text that nearly fills the buffer, after consuming some arguments.
 */
int perfmark_format_simple(char *text, size_t size, const char *fmt, va_list *args);

#endif
