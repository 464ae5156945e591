// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "output/export/spill.h"

#define MAX_HELD (8 << 20)

struct chunk {
	uint64_t offset;
	unsigned int size;
};

static void list_free(void *data)
{
	struct spill_list *list = data;

	g_array_unref(list->chunks);
	g_byte_array_unref(list->latest);
	g_free(list);
}

void spill_init(struct spill *spill)
{
	*spill = (struct spill){ g_ptr_array_new_with_free_func(list_free), .fd = -1,
				 .buffer = g_byte_array_new() };
}

void spill_release(struct spill *spill)
{
	g_ptr_array_unref(spill->lists);
	g_byte_array_unref(spill->buffer);
	if (spill->fd >= 0)
		close(spill->fd);
}

struct spill_list *spill_list_new(struct spill *spill, unsigned int item_size)
{
	struct spill_list *list = g_new(struct spill_list, 1);

	*list = (struct spill_list){ spill, item_size, 0, array_of(struct chunk),
				     g_byte_array_new() };
	g_ptr_array_add(spill->lists, list);
	return list;
}

static int refuse(void)
{
	note("cannot keep the timeline in a temporary file in %s: %m", g_get_tmp_dir());
	suggest("a TMPDIR with room for it, or --above");
	return -EIO;
}

static int write_latest(struct spill_list *list)
{
	struct spill *spill = list->spill;
	const struct chunk chunk = { spill->file_size, list->latest->len };

	if (spill->fd < 0)
		spill->fd = open(g_get_tmp_dir(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
	if (spill->fd < 0)
		return refuse();
	for (size_t done = 0; done < chunk.size;) {
		const ssize_t count = TEMP_FAILURE_RETRY(
			write(spill->fd, list->latest->data + done, chunk.size - done));

		if (count < 0)
			return refuse();
		done += (size_t)count;
	}
	spill->file_size += chunk.size;
	g_array_append_val(list->chunks, chunk);
	return 0;
}

static void spill_all(struct spill *spill)
{
	pointers_for_each(struct spill_list, list, spill->lists) {
		if (!list->latest->len)
			continue;
		spill->error = spill->error ?: write_latest(list);
		g_free(g_byte_array_steal(list->latest, NULL));
	}
	spill->held = 0;
}

void spill_append(struct spill_list *list, const void *item)
{
	g_byte_array_append(list->latest, item, list->item_size);
	list->len++;
	list->spill->held += list->item_size;
	if (list->spill->held >= MAX_HELD)
		spill_all(list->spill);
}

static const GByteArray *read_chunk(struct spill *spill, const struct chunk *chunk)
{
	g_byte_array_set_size(spill->buffer, chunk->size);
	errno = EIO;
	if (!spill->error && pread(spill->fd, spill->buffer->data, chunk->size,
				   (off_t)chunk->offset) != (ssize_t)chunk->size)
		spill->error = refuse();
	return spill->error ? NULL : spill->buffer;
}

/* The items in memory come last, as if they were one more chunk. */
const void *spill_next(struct spill_cursor *cursor)
{
	const struct spill_list *list = cursor->list;

	while (!cursor->left) {
		const unsigned int index = cursor->next_chunk++;
		const GByteArray *bytes = index == list->chunks->len ? list->latest : NULL;

		if (index < list->chunks->len)
			bytes = read_chunk(list->spill,
					   array_at(struct chunk, list->chunks, index));
		if (!bytes)
			return NULL;
		cursor->at = bytes->data;
		cursor->left = bytes->len;
	}
	cursor->at += list->item_size;
	cursor->left -= list->item_size;
	return cursor->at - list->item_size;
}
