// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>

#include "base/diagnostic.h"
#include "output/script/live.h"
#include "output/script/script.h"

struct live {
	struct infile file;
	struct header header;
	struct sink sink;
	GThread *thread;
	GMutex lock;
	GCond changed;
	uint64_t size;
	bool complete;
};

static uint64_t wait_for_data(void *context, uint64_t size)
{
	struct live *live = context;

	sink_flush(&live->sink);
	g_mutex_lock(&live->lock);
	while (live->size <= size && !live->complete)
		g_cond_wait(&live->changed, &live->lock);
	size = MAX(size, live->size);
	g_mutex_unlock(&live->lock);
	return size;
}

static void *print_all(void *context)
{
	struct live *live = context;
	struct reader *reader = reader_new(&live->file);

	reader_follow(reader, wait_for_data, live);
	script_print(reader, &live->header, NULL, false, &live->sink);
	if (live->sink.error && live->sink.error != -EPIPE)
		note("--live stopped printing: %s", g_strerror(-live->sink.error));
	reader_free(reader);
	return NULL;
}

struct live *live_start(const struct infile *file, int output_fd)
{
	struct live *live = g_new0(struct live, 1);

	/* The recorder is still adding to its own table of build ids. */
	live->header = *file->header;
	live->header.build_ids = g_hash_table_new(g_str_hash, g_str_equal);
	live->file = *file;
	live->file.header = &live->header;
	/* A write of PIPE_BUF bytes is atomic, so only a line over half that size may be split. */
	sink_init(&live->sink, output_fd, PIPE_BUF / 2);
	g_mutex_init(&live->lock);
	g_cond_init(&live->changed);
	live->thread = g_thread_new("markrec-live", print_all, live);
	return live;
}

void live_advance(struct live *live, uint64_t size)
{
	g_mutex_lock(&live->lock);
	live->size = size;
	g_cond_signal(&live->changed);
	g_mutex_unlock(&live->lock);
}

void live_finish(struct live *live)
{
	g_mutex_lock(&live->lock);
	live->complete = true;
	g_cond_signal(&live->changed);
	g_mutex_unlock(&live->lock);

	g_thread_join(live->thread);
	g_cond_clear(&live->changed);
	g_mutex_clear(&live->lock);
	sink_release(&live->sink);
	g_hash_table_unref(live->header.build_ids);
	g_free(live);
}
