// SPDX-License-Identifier: GPL-2.0
#include "base/diagnostic.h"
#include "perfdata/repair.h"
#include "perfdata/writer_file.h"

int repair_measure(const struct infile *file, struct extent *intact)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
	struct extent whole;

	*intact = (struct extent){};
	do {
		const size_t size = (size_t)MIN(file->data.size - intact->size, BLOCK_SIZE);
		const int err = infile_read(file, block, size, file->data.offset + intact->size);

		if (err)
			return err;
		progress_report(intact->size, file->data.size);
		whole = block_measure(block, size);
		intact->records += whole.records;
		intact->size += whole.size;
	} while (whole.size);
	return 0;
}

int repair_write(const struct infile *file, struct extent intact, int fd, const char *name)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
	struct writer_file out = { .fd = fd, .name = name };
	int err = writer_file_begin(&out, file->header, &file->features);

	for (uint64_t done = 0; !err && done < intact.size; done += BLOCK_SIZE) {
		const size_t size = (size_t)MIN(intact.size - done, BLOCK_SIZE);

		progress_report(done, intact.size);
		err = infile_read(file, block, size, file->data.offset + done) ?:
			      writer_file_append(&out, block, size);
	}
	return err ?: writer_file_end(&out, &file->features);
}
