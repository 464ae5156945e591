// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/diagnostic.h"
#include "base/progress.h"
#include "perfdata/block.h"
#include "perfdata/decompress.h"

#define MAX_RECORD (UINT16_MAX + 1)

/* An idle program's copies of its stack grow 5,000 times. A run of one byte grows 32,768 times. */
#define MAX_GROWTH 16384
#define GROWTH_ALLOWANCE (16 << 20)

/* Readers hold rounds in memory. One is what perf found in all its rings, by default 512 KiB each. */
#define MAX_ROUND (1 << 30)

struct unpacker {
	struct infile *file;
	bool is_pipe;
	FILE *in;
	FILE *out;
	uint64_t left; /* of the input */
	uint64_t packed; /* the compressed bytes that have been read */
	uint64_t unpacked;
	uint64_t round_start; /* in those */
	GByteArray *build_ids;
	ZSTD_DStream *zstd;
	/* A record may be cut between two compressed ones, and waits here for its rest. */
	size_t plain_size;
	uint8_t plain[2 * MAX_RECORD];
	uint8_t record[MAX_RECORD];
};

static int refuse_temporary(const struct infile *file)
{
	note("cannot unpack %s into %s: %m", file->name, g_get_tmp_dir());
	suggest("a TMPDIR with room for it");
	return -EIO;
}

static FILE *temporary_open(void)
{
	const int fd = open(g_get_tmp_dir(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

	return fd < 0 ? NULL : fdopen(fd, "w+");
}

/* The temporary file becomes the one that is read. */
static int adopt(struct infile *file, FILE *temporary)
{
	const bool failed = fflush(temporary) || ferror(temporary) ||
			    dup3(fileno(temporary), file->fd, O_CLOEXEC) < 0;
	const int err = failed ? refuse_temporary(file) : 0;

	file->size = (uint64_t)ftello(temporary);
	fclose(temporary);
	return err;
}

int unpack_spool(struct infile *file)
{
	g_autofree char *buffer = g_malloc(MAX_RECORD);
	FILE *copy = temporary_open();
	ssize_t count = 0;
	int err;

	if (!copy)
		return refuse_temporary(file);

	while (!ferror(copy) &&
	       (count = TEMP_FAILURE_RETRY(read(file->fd, buffer, MAX_RECORD))) > 0) {
		/* Anything else might never end. */
		const bool is_perfs = ftello(copy) || buffer[0] == 'P';

		fwrite(buffer, 1, (size_t)count, copy);
		if (!is_perfs)
			break;
	}
	err = count < 0 ? fail(-errno, "cannot read %s: %m", file->name) : 0;
	return adopt(file, copy) ?: err;
}

static int refuse_damage(const struct unpacker *unpacker, const char *what)
{
	return fail(-EINVAL, "cannot read %s: %s is damaged", unpacker->file->name, what);
}

static bool take_input(struct unpacker *unpacker, void *to, uint64_t size)
{
	if (size > unpacker->left || (size && fread(to, size, 1, unpacker->in) != 1))
		return false;
	unpacker->left -= size;
	return true;
}

/* Returns false if more is left over than a record can hold, which shows a size that cannot be. */
static bool put_whole_records(struct unpacker *unpacker)
{
	const size_t whole = block_measure(unpacker->plain, unpacker->plain_size).size;

	fwrite(unpacker->plain, 1, whole, unpacker->out);
	unpacker->unpacked += whole;
	unpacker->plain_size -= whole;
	memmove(unpacker->plain, unpacker->plain + whole, unpacker->plain_size);
	return unpacker->plain_size < MAX_RECORD;
}

static int growth_check(const struct unpacker *unpacker, uint64_t packed)
{
	const char *name = unpacker->file->name;

	if (unpacker->unpacked > GROWTH_ALLOWANCE + packed * MAX_GROWTH)
		return fail(
			-E2BIG,
			"cannot read %s: its compressed data grows more than %d times, as no recording's does",
			name, MAX_GROWTH);
	if (unpacker->unpacked - unpacker->round_start <= MAX_ROUND)
		return 0;

	note("cannot read %s: one round of its compressed records takes more than %d MiB", name,
	     MAX_ROUND >> 20);
	suggest("perf record with a smaller -m, or without -z");
	return -E2BIG;
}

/* All the compressed records of a file are one stream. */
static int decompress(struct unpacker *unpacker, const void *bytes, size_t size)
{
	ZSTD_inBuffer in = { bytes, size, 0 };
	bool is_full = true;
	int err = 0;

	while (!err && (in.pos < in.size || is_full)) {
		ZSTD_outBuffer out = { unpacker->plain, sizeof(unpacker->plain),
				       unpacker->plain_size };
		const size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &in);

		unpacker->plain_size = out.pos;
		is_full = out.pos == out.size;
		if (ZSTD_isError(result))
			return fail(-EINVAL, "cannot read %s: its compressed data is damaged (%s)",
				    unpacker->file->name, ZSTD_getErrorName(result));
		if (!put_whole_records(unpacker))
			return refuse_damage(unpacker, "its compressed data");
		err = growth_check(unpacker, unpacker->packed + in.pos);
	}
	unpacker->packed += size;
	return err;
}

static int take_attr(const struct unpacker *unpacker, struct cursor *in)
{
	const struct perf_event_attr *attr = (const void *)in->at;
	const uint32_t size = cursor_left(in) >= PERF_ATTR_SIZE_VER0 ? attr->size : 0;

	if (size < PERF_ATTR_SIZE_VER0 || !cursor_take(in, size))
		return refuse_damage(unpacker, "its list of events");
	return infile_add_event(unpacker->file, attr, size, in->at, cursor_left(in));
}

static void set_section(const struct unpacker *unpacker, uint64_t bit, const void *bytes,
			size_t size)
{
	struct sections *sections = &unpacker->file->sections;

	if (bit < SECTION_BITS) {
		g_bytes_unref(sections->by_bit[bit]);
		sections->by_bit[bit] = g_bytes_new(bytes, size);
	}
}

/* It follows its record, whose size does not cover it. */
static int take_tracing_data(struct unpacker *unpacker, uint32_t size)
{
	g_autofree uint8_t *bytes =
		size <= MIN(unpacker->left, MAX_SECTION_SIZE) ? g_malloc(size + 1UL) : NULL;

	if (!bytes || !take_input(unpacker, bytes, size))
		return refuse_damage(unpacker, "its section of tracepoint formats");
	set_section(unpacker, FEATURE_TRACING_DATA, bytes, size);
	return 0;
}

static int take_record(struct unpacker *unpacker, const struct perf_event_header *head)
{
	struct cursor in = cursor_over(head + 1, head->size - sizeof(*head));
	uint64_t number;

	switch (head->type) {
	case RECORD_ATTR:
		return unpacker->is_pipe ? take_attr(unpacker, &in) : 0;
	case RECORD_TRACING_DATA:
		return take_tracing_data(unpacker, cursor_u32(&in));
	case RECORD_BUILD_ID:
		if (unpacker->build_ids->len > MAX_SECTION_SIZE)
			return refuse_damage(unpacker, "its list of build ids");
		bytes_put(unpacker->build_ids, head, head->size);
		return 0;
	case RECORD_FEATURE:
		number = cursor_u64(&in);
		if (cursor_left(&in))
			set_section(unpacker, number, in.at, cursor_left(&in));
		return 0;
	case RECORD_COMPRESSED:
		return decompress(unpacker, in.at, cursor_left(&in));
	case RECORD_COMPRESSED_PADDED:
		number = cursor_u64(&in);
		return decompress(unpacker, in.at, MIN(number, cursor_left(&in)));
	case RECORD_AUXTRACE:
		return fail(-EOPNOTSUPP,
			    "cannot read %s: hardware traces (AUX data) are not supported",
			    unpacker->file->name);
	default:
		if (head->type == RECORD_FINISHED_ROUND)
			unpacker->round_start = unpacker->unpacked;
		fwrite(head, head->size, 1, unpacker->out);
		return 0;
	}
}

static int take_records(struct unpacker *unpacker)
{
	struct perf_event_header *head = (void *)unpacker->record;
	struct infile *file = unpacker->file;
	int err = 0;

	for (uint64_t count = 0; !err && unpacker->left && !ferror(unpacker->out); count++) {
		const uint64_t left = unpacker->left;

		if (count % 1024 == 0)
			progress_report(file->data.size - left, file->data.size);
		if (!take_input(unpacker, head, sizeof(*head)) || head->size < sizeof(*head) ||
		    !take_input(unpacker, head + 1, head->size - sizeof(*head))) {
			file->lack = file->lack ?: LACK_END;
			file->dropped = left;
			break;
		}
		err = take_record(unpacker, head);
	}
	if (unpacker->plain_size)
		file->lack = file->lack ?: LACK_END;
	file->dropped += unpacker->plain_size;
	if (unpacker->build_ids->len)
		set_section(unpacker, FEATURE_BUILD_ID, unpacker->build_ids->data,
			    unpacker->build_ids->len);
	return err;
}

int unpack_records(struct infile *file, bool is_pipe)
{
	g_autofree struct unpacker *unpacker = g_new0(struct unpacker, 1);
	g_autoptr(GByteArray) build_ids = g_byte_array_new();
	int err;

	unpacker->out = temporary_open();
	if (!unpacker->out)
		return refuse_temporary(file);

	unpacker->file = file;
	unpacker->is_pipe = is_pipe;
	unpacker->in = fdopen(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), "r");
	unpacker->left = file->data.size;
	unpacker->build_ids = build_ids;
	unpacker->zstd = ZSTD_createDStream();
	if (unpacker->in && !fseeko(unpacker->in, (off_t)file->data.offset, SEEK_SET))
		err = take_records(unpacker);
	else
		err = fail(-errno, "cannot read %s: %m", file->name);

	ZSTD_freeDStream(unpacker->zstd);
	if (unpacker->in)
		fclose(unpacker->in);
	err = adopt(file, unpacker->out) ?: err;
	file->data = (struct file_section){ 0, file->size };
	/* Or a repaired copy would claim that its records still are. */
	g_clear_pointer(&file->sections.by_bit[FEATURE_COMPRESSED], g_bytes_unref);
	return err;
}
