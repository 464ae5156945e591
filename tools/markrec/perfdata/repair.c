// SPDX-License-Identifier: GPL-2.0
#include "base/progress.h"
#include "perfdata/preamble.h"
#include "perfdata/repair.h"
#include "perfdata/writer.h"

int repair_measure(const struct infile *file, struct extent *salvage)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
	struct extent whole;

	*salvage = (struct extent){};
	do {
		const size_t size = (size_t)MIN(file->data.size - salvage->size, BLOCK_SIZE);
		const int err = infile_read(file, block, size, file->data.offset + salvage->size);

		if (err)
			return err;
		progress_report(salvage->size, file->data.size);
		whole = block_measure(block, size);
		salvage->records += whole.records;
		salvage->size += whole.size;
	} while (whole.size);
	return 0;
}

static int put(int fd, const char *name, const void *bytes, size_t size, uint64_t offset)
{
	const int err = file_write_at(fd, bytes, size, offset);

	return err ? file_explain_write(name, err) : 0;
}

int repair_write(const struct infile *file, struct extent salvage, int fd, const char *name)
{
	struct file_header head;
	g_autoptr(GByteArray) preamble = preamble_build(file->header, &file->sections, &head);
	const uint64_t end = head.data.offset + salvage.size;
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
	g_autoptr(GByteArray) tail = g_byte_array_new();
	int err = put(fd, name, preamble->data, preamble->len, 0);

	for (uint64_t done = 0; !err && done < salvage.size; done += BLOCK_SIZE) {
		const size_t size = (size_t)MIN(salvage.size - done, BLOCK_SIZE);

		progress_report(done, salvage.size);
		err = infile_read(file, block, size, file->data.offset + done) ?:
			      put(fd, name, block, size, head.data.offset + done);
	}
	if (err)
		return err;

	head.data.size = salvage.size;
	head.features[0] = sections_pack(&file->sections, tail, end);
	return put(fd, name, tail->data, tail->len, end) ?: put(fd, name, &head, sizeof(head), 0);
}
