/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replaces the program's texts with tokens. A token is a keyed hash, so a text has the same token
 * in every file that one user redacts, and nobody without the key can test a guess.
 */
#ifndef MARKREC_PERFDATA_REDACT_H
#define MARKREC_PERFDATA_REDACT_H

#include "perfdata/header.h"

struct redactor;

/* Reads the user's key, or makes one. Returns NULL after an error. */
struct redactor *redactor_new(void);
void redactor_free(struct redactor *redactor);

/* The token is valid until the next call. An empty text stays empty. */
const char *redact_text(struct redactor *redactor, const char *text, size_t len);

/*
 * Replaces the text, and a label's key and value apart. A label that is a number becomes one that is a
 * text. Other values stay, and so do markrec's own gauges. The text is valid until the next call.
 */
void redact_marker(struct redactor *redactor, struct marker *marker);

/* Replaces each word of the command line, and the spans of the --keep-slow rules. */
void redact_header(struct redactor *redactor, struct header *header);

#endif
