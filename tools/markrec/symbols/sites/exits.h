/* SPDX-License-Identifier: GPL-2.0 */
/* The sites at which a call of a function ends, in it and in those that it reaches by tail calls. */
#ifndef MARKREC_SYMBOLS_SITES_EXITS_H
#define MARKREC_SYMBOLS_SITES_EXITS_H

#include "symbols/sites/binary.h"

/* The texts are for g_free(), and each may be NULL. */
struct exits_report {
	char *problem; /* why the function cannot be a span */
	char *callee; /* with a problem: a function that may do in its place */
	char *caveat; /* how some of its calls may leave unseen, such as "an indirect jump" */
};

/* Appends struct site to the array, in the order of the file, unless there is a problem. */
struct exits_report exits_find(struct binary *binary, uint64_t entry, GArray *sites);
void exits_report_release(struct exits_report *report);

#endif
