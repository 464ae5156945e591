/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tracepoint's raw data as text, through libtraceevent. That library crashes on some damaged
 * formats and data, so it runs in a child process, where a crash loses only that event's text.
 */
#ifndef MARKREC_OUTPUT_SCRIPT_TRACEPOINT_H
#define MARKREC_OUTPUT_SCRIPT_TRACEPOINT_H

#include "perfdata/decode.h"

struct tracepoint_printer;

/* The child process is forked at the first sample. Events must not be added after that. */
struct tracepoint_printer *tracepoint_printer_new(void);
void tracepoint_printer_free(struct tracepoint_printer *printer);

/* The sample's event must have a format. The text is valid until the next call, and not escaped. */
const char *tracepoint_print(struct tracepoint_printer *printer, const struct record *sample);

#endif
