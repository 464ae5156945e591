// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "diagnostic.h"
#include "perfdata/repair.h"
#include "perfdata/writer.h"
#include "progress.h"

/* Above the largest record, whose size is 16 bits. */
#define BLOCK_SIZE (256 << 10)

int repair_measure(const struct infile *file, struct salvage *salvage)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
	size_t used;

	*salvage = (struct salvage){};
	do {
		const size_t size = (size_t)MIN(file->data.size - salvage->size, BLOCK_SIZE);
		const int err = infile_read(file, block, size, file->data.offset + salvage->size);
		struct perf_event_header head;

		if (err)
			return err;
		progress_report(salvage->size, file->data.size);
		for (used = 0; size - used >= sizeof(head); used += head.size, salvage->records++) {
			memcpy(&head, block + used, sizeof(head));
			if (head.size < sizeof(head) || head.size > size - used)
				break;
		}
		salvage->size += used;
	} while (used);
	return 0;
}

int repair_write(const struct infile *file, struct salvage salvage, int fd, const char *name)
{
	const uint64_t end = file->data.offset + salvage.size;
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
	g_autoptr(GByteArray) tail = g_byte_array_new();
	struct file_header head;
	int err = infile_read(file, &head, sizeof(head), 0);

	for (uint64_t done = 0; !err && done < end; done += BLOCK_SIZE) {
		const size_t size = (size_t)MIN(end - done, BLOCK_SIZE);

		progress_report(done, end);
		err = infile_read(file, block, size, done) ?: file_write_at(fd, block, size, done);
	}

	head.data.size = salvage.size;
	memset(head.features, 0, sizeof(head.features));
	head.features[0] = sections_pack(&file->sections, tail, end);
	err = err						    ?:
		      file_write_at(fd, tail->data, tail->len, end) ?:
		      file_write_at(fd, &head, sizeof(head), 0);
	return err ? fail(err, "cannot write %s: %s", name, g_strerror(-err)) : 0;
}
