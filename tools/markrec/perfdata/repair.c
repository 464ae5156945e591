// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "perfdata/repair.h"
#include "perfdata/writer.h"
#include "perfdata/writer_file.h"

static const uint8_t *next_kept(struct scan *scan, struct perf_event_header *head)
{
	const uint8_t *record;

	do
		record = scan_next(scan, head);
	while (record && record_describes_file(head->type));
	return record;
}

int repair_measure(const struct infile *file, struct salvage *salvage)
{
	struct scan scan = infile_scan(file);
	struct perf_event_header head;

	*salvage = (struct salvage){};
	while (next_kept(&scan, &head))
		salvage->records++;
	/* A compressed record that is damaged has been stepped over, and is lost too. */
	salvage->left_over = MAX(infile_left_over(file, &scan), (uint64_t)(scan.error != 0));
	salvage->is_compressed = scan.decompressor;
	scan_release(&scan);
	return scan.error == -EINVAL ? 0 : scan.error;
}

static int append(void *file, const void *records, size_t size)
{
	return writer_file_append(file, records, size);
}

static int copy_records(const struct infile *file, uint64_t count, struct writer *writer)
{
	struct scan scan = infile_scan(file);
	struct perf_event_header head;
	uint64_t size;

	for (const uint8_t *record; count && (record = next_kept(&scan, &head)); count--)
		memcpy(writer_append(writer, head.size), record, head.size);
	scan_release(&scan);
	return scan.error ?: writer_finish(writer, &size);
}

/* The records are compressed anew, since the old stream may end inside one of them. */
int repair_write(const struct infile *file, const struct salvage *salvage, int fd, const char *name)
{
	static const struct writer_ops ops = { .write = append };
	struct compression compression = { .level = salvage->is_compressed ?
							    COMPRESSION_DEFAULT_LEVEL :
							    0 };
	struct writer_file out = { .fd = fd, .name = name };
	struct writer *writer = writer_compress(writer_new(&ops, &out, 0), &compression);
	struct features features = file->features;
	int err;

	/* The other features are borrowed. */
	features.by_bit[FEATURE_COMPRESSED] = NULL;
	features_set_compression(&features, &compression);
	err = writer_file_begin(&out, file->header, &features) ?:
		      copy_records(file, salvage->records, writer);
	features_set_compression(&features, &compression);
	err = err ?: writer_file_end(&out, &features);

	g_bytes_unref(features.by_bit[FEATURE_COMPRESSED]);
	writer_free(writer);
	return err;
}
