// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/decompress.h"
#include "perfdata/spool.h"

/* Readers hold rounds in memory. A round is one drain of perf's rings, 512 KiB each by default. */
#define MAX_ROUND (1 << 30)

struct spooler {
	const struct spool *spool;
	FILE *in;
	FILE *out;
	uint64_t left; /* of the input */
	uint64_t round_size; /* the bytes that were decompressed in this round */
	GByteArray *build_ids;
	struct decompressor *decompressor;
	uint8_t record[RECORD_SIZE_LIMIT];
};

static int refuse_temporary(const char *name)
{
	note("cannot unpack %s into %s: %m", name, g_get_tmp_dir());
	suggest("a TMPDIR with room for it");
	return -EIO;
}

static FILE *temporary_open(void)
{
	const int fd = open(g_get_tmp_dir(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

	return fd < 0 ? NULL : fdopen(fd, "w+");
}

/* Makes fd refer to the temporary file, and gives that file's size. */
static int temporary_finish(FILE *temporary, int fd, const char *name, uint64_t *size)
{
	const bool failed = fflush(temporary) || ferror(temporary) ||
			    dup3(fileno(temporary), fd, O_CLOEXEC) < 0;
	const int err = failed ? refuse_temporary(name) : 0;

	*size = (uint64_t)ftello(temporary);
	fclose(temporary);
	return err;
}

int spool_copy(int fd, const char *name, uint64_t *size)
{
	g_autofree char *buffer = g_malloc(RECORD_SIZE_LIMIT);
	FILE *copy = temporary_open();
	ssize_t count = 0;
	int err;

	if (!copy)
		return refuse_temporary(name);

	while (!ferror(copy) &&
	       (count = TEMP_FAILURE_RETRY(read(fd, buffer, RECORD_SIZE_LIMIT))) > 0) {
		/* Stop early unless the input starts as perf.data does: it might never end. */
		const bool is_perf_data = ftello(copy) || buffer[0] == 'P';

		fwrite(buffer, 1, (size_t)count, copy);
		if (!is_perf_data)
			break;
	}
	err = count < 0 ? fail(-errno, "cannot read %s: %m", name) : 0;
	return temporary_finish(copy, fd, name, size) ?: err;
}

static int refuse_damage(const struct spooler *spooler, const char *what)
{
	return fail(-EINVAL, "cannot read %s: %s is damaged", spooler->spool->name, what);
}

static bool take_input(struct spooler *spooler, void *to, uint64_t size)
{
	if (size > spooler->left || (size && fread(to, size, 1, spooler->in) != 1))
		return false;
	spooler->left -= size;
	return true;
}

static int take_compressed(struct spooler *spooler, struct cursor in)
{
	const void *records;
	ssize_t size;

	while ((size = decompressor_next(spooler->decompressor, &in, &records)) > 0) {
		fwrite(records, 1, (size_t)size, spooler->out);
		spooler->round_size += (size_t)size;
		if (spooler->round_size > MAX_ROUND) {
			note("cannot read %s: one round of its compressed records takes more than %d MiB",
			     spooler->spool->name, MAX_ROUND >> 20);
			suggest("perf record with a smaller -m, or without -z");
			return -E2BIG;
		}
	}
	return (int)size;
}

static int take_attr(const struct spooler *spooler, struct cursor *in)
{
	const struct perf_event_attr *attr = (const void *)in->at;
	const uint32_t size = cursor_left(in) >= PERF_ATTR_SIZE_VER0 ? attr->size : 0;

	if (size < PERF_ATTR_SIZE_VER0 || !cursor_take(in, size))
		return refuse_damage(spooler, "its list of events");
	return spooler->spool->add_event(spooler->spool->context, attr, size, in->at,
					 cursor_left(in));
}

static void set_feature(const struct spooler *spooler, uint64_t bit, const void *bytes, size_t size)
{
	struct features *features = spooler->spool->features;

	if (bit < FEATURE_BITS) {
		g_bytes_unref(features->by_bit[bit]);
		features->by_bit[bit] = g_bytes_new(bytes, size);
	}
}

/* The tracing data follows its record, and is not counted in the record's size. */
static int take_tracing_data(struct spooler *spooler, uint32_t size)
{
	g_autofree uint8_t *bytes =
		size <= MIN(spooler->left, MAX_SECTION_SIZE) ? g_malloc(size + 1UL) : NULL;

	if (!bytes || !take_input(spooler, bytes, size))
		return refuse_damage(spooler, "its section of tracepoint formats");
	set_feature(spooler, FEATURE_TRACING_DATA, bytes, size);
	return 0;
}

static int take_record(struct spooler *spooler, const struct perf_event_header *head)
{
	struct cursor in = cursor_over(head + 1, head->size - sizeof(*head));
	uint64_t number;

	switch (head->type) {
	case RECORD_ATTR:
		return spooler->spool->add_event ? take_attr(spooler, &in) : 0;
	case RECORD_TRACING_DATA:
		return take_tracing_data(spooler, cursor_u32(&in));
	case RECORD_BUILD_ID:
		if (spooler->build_ids->len > MAX_SECTION_SIZE)
			return refuse_damage(spooler, "its list of build ids");
		bytes_put(spooler->build_ids, head, head->size);
		return 0;
	case RECORD_FEATURE:
		number = cursor_u64(&in);
		if (cursor_left(&in))
			set_feature(spooler, number, in.at, cursor_left(&in));
		return 0;
	case RECORD_COMPRESSED:
		return take_compressed(spooler, in);
	case RECORD_COMPRESSED_PADDED:
		number = cursor_u64(&in);
		return take_compressed(spooler, cursor_over(in.at, MIN(number, cursor_left(&in))));
	case RECORD_AUXTRACE:
		return fail(-EOPNOTSUPP,
			    "cannot read %s: hardware traces (AUX data) are not supported",
			    spooler->spool->name);
	default:
		if (head->type == RECORD_FINISHED_ROUND)
			spooler->round_size = 0;
		fwrite(head, head->size, 1, spooler->out);
		return 0;
	}
}

static int take_records(struct spooler *spooler)
{
	struct perf_event_header *head = (void *)spooler->record;
	const uint64_t size = spooler->spool->data->size;
	int err = 0;

	for (uint64_t count = 0; !err && spooler->left && !ferror(spooler->out); count++) {
		const uint64_t left = spooler->left;

		if (count % 1024 == 0)
			progress_report(size - left, size);
		if (!take_input(spooler, head, sizeof(*head)) || head->size < sizeof(*head) ||
		    !take_input(spooler, head + 1, head->size - sizeof(*head))) {
			*spooler->spool->dropped = left;
			break;
		}
		err = take_record(spooler, head);
	}
	return err;
}

int spool_records(const struct spool *spool)
{
	g_autofree struct spooler *spooler = g_new0(struct spooler, 1);
	g_autoptr(GByteArray) build_ids = g_byte_array_new();
	int err;

	spooler->out = temporary_open();
	if (!spooler->out)
		return refuse_temporary(spool->name);

	spooler->spool = spool;
	spooler->in = fdopen(fcntl(spool->fd, F_DUPFD_CLOEXEC, 0), "r");
	spooler->left = spool->data->size;
	spooler->build_ids = build_ids;
	spooler->decompressor = decompressor_new(spool->name);
	if (spooler->in && !fseeko(spooler->in, (off_t)spool->data->offset, SEEK_SET))
		err = take_records(spooler);
	else
		err = fail(-errno, "cannot read %s: %m", spool->name);

	*spool->dropped += decompressor_free(spooler->decompressor);
	if (spooler->in)
		fclose(spooler->in);
	if (build_ids->len)
		set_feature(spooler, FEATURE_BUILD_ID, build_ids->data, build_ids->len);
	/* Otherwise a repaired copy would claim that its records are still compressed. */
	g_clear_pointer(&spool->features->by_bit[FEATURE_COMPRESSED], g_bytes_unref);
	spool->data->offset = 0;
	return temporary_finish(spooler->out, spool->fd, spool->name, &spool->data->size) ?: err;
}
