// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/diagnostic.h"

static GMutex lock;
static GQueue pending = G_QUEUE_INIT;
static progress_fn progress_callback;

void diagnostic_add(enum diagnostic_kind kind, const char *fmt, ...)
{
	const int saved_errno = errno;
	struct diagnostic *line;
	va_list args;
	size_t size;
	char *text;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);

	size = strlen(text) + 1;
	line = g_malloc(sizeof(*line) + size);
	line->kind = kind;
	memcpy(line->text, text, size);
	g_free(text);

	g_mutex_lock(&lock);
	g_queue_push_tail(&pending, line);
	g_mutex_unlock(&lock);
	errno = saved_errno;
}

struct diagnostic *diagnostic_take(void)
{
	struct diagnostic *line;

	g_mutex_lock(&lock);
	line = g_queue_pop_head(&pending);
	g_mutex_unlock(&lock);
	return line;
}

GPtrArray *diagnostic_statements(void)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	g_mutex_lock(&lock);
	for (const GList *link = pending.head; link; link = link->next) {
		const struct diagnostic *line = link->data;

		if (line->kind == DIAGNOSTIC_STATEMENT)
			g_ptr_array_add(texts, g_strdup(line->text));
	}
	g_mutex_unlock(&lock);
	return texts;
}

void progress_set_callback(progress_fn callback)
{
	progress_callback = callback;
}

void progress_report(uint64_t done, uint64_t size)
{
	if (progress_callback)
		progress_callback(done, size);
}
