/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pprof file: one Profile message, in gzip. Protobuf joins messages that follow each other into
 * one, so the profile is written in parts, and is never in memory as a whole.
 */
#ifndef MARKREC_OUTPUT_EXPORT_PPROF_FILE_H
#define MARKREC_OUTPUT_EXPORT_PPROF_FILE_H

#include <pprof.pb-c.h>

#include "analysis/stacks.h"
#include "output/sink.h"

struct pprof_file;

struct pprof_file *pprof_file_new(struct sink *sink);

/* Writes what is left, and frees the file. */
void pprof_file_finish(struct pprof_file *file);

void pprof_file_put(struct pprof_file *file, const Pprof__Profile *part);

/* These write what they are given when it is new, and return its index. Text is escaped. */
int64_t pprof_file_text(struct pprof_file *file, const char *text, size_t len);
int64_t pprof_file_string(struct pprof_file *file, const char *text);

/* Likewise. They append to an array of uint64_t: a stack's locations, or one that has only a name. */
void pprof_file_locate(struct pprof_file *file, const struct stack *stack, GArray *ids);
void pprof_file_locate_name(struct pprof_file *file, const char *name, GArray *ids);

#endif
