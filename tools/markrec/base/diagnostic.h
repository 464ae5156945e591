/* SPDX-License-Identifier: GPL-2.0 */
/*
 * base/ has the helpers that know nothing of perf: containers, bounded reads, escaping and clocks.
 * This header is how any layer reports problems and progress, since only cmd/ may print or exit.
 *
 * In: messages, progress, and bytes or strings from any layer.
 * Out: queued diagnostics for cmd/ to print; interned, escaped or quoted strings.
 * Called by: every other directory of markrec.
 */
#ifndef MARKREC_BASE_DIAGNOSTIC_H
#define MARKREC_BASE_DIAGNOSTIC_H

#include <glib.h>
#include <stdint.h>

enum diagnostic_kind {
	DIAGNOSTIC_STATEMENT,
	DIAGNOSTIC_REMEDY,
};

struct diagnostic {
	enum diagnostic_kind kind;
	char text[];
};

/* Queues a line for the user, from any thread. errno is preserved, and fmt may use %m. */
void diagnostic_add(enum diagnostic_kind kind, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

/* Returns the oldest line, for g_free(), or NULL. */
struct diagnostic *diagnostic_take(void);

/* Returns copies of the queued statements, which stay queued. */
GPtrArray *diagnostic_statements(void);

#define note(...) diagnostic_add(DIAGNOSTIC_STATEMENT, __VA_ARGS__)
#define suggest(...) diagnostic_add(DIAGNOSTIC_REMEDY, __VA_ARGS__)

/* For "return fail(-EINVAL, "what failed: why");". */
#define fail(err, ...) (note(__VA_ARGS__), (err))

typedef void (*progress_fn)(uint64_t done, uint64_t size);

/* Progress is ignored until a command sets a callback. */
void progress_set_callback(progress_fn callback);

/* Each pass starts with done == 0, and ends with done == size. */
void progress_report(uint64_t done, uint64_t size);

#endif
