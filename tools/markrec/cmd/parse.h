/* SPDX-License-Identifier: GPL-2.0 */
/* What the verbs' option parsers share. */
#ifndef MARKREC_CMD_PARSE_H
#define MARKREC_CMD_PARSE_H

#include <getopt.h>
#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* A parser returns this after printing the help, when there is nothing more to do. */
#define OPTIONS_DONE 1

/* Explains the '?' or ':' that getopt_long() returned, and returns an error. */
int option_refuse(const char *verb, int result, char *const *argv);

/* A whole number from 1 to max, which may end in k, M or G for powers of 1,000, as 1.5k does. */
int option_count(const char *option, const char *text, uint64_t max, uint64_t *value);

/* Appends a list of pids or tids to an array of uint32_t, which it creates if *ids is NULL. */
int option_ids(const char *option, const char *text, uint32_t min, uint32_t max, GArray **ids);

/* A size up to max such as 1.5G, in B, K, M or G. Without a suffix it counts units of that size. */
int option_size(const char *option, const char *text, size_t unit, size_t max, size_t *size);

/* A time such as "1.5 ms" or "1h30m", which may be 0. With a default unit of 0, the text must give one. */
int option_duration(const char *option, const char *text, uint64_t default_unit_ns, uint64_t *ns);

#endif
