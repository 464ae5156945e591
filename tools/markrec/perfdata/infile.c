// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/diagnostic.h"
#include "events/generic.h"
#include "perfdata/infile.h"
#include "perfdata/spool.h"

/* Far above real files, and low enough that a damaged count is refused, not allocated. */
#define MAX_EVENTS 65536
#define MAX_IDS (16 << 20)

static int refuse(const struct infile *file, const char *why)
{
	return fail(-EINVAL, "cannot read %s: %s", file->name, why);
}

int infile_read(const struct infile *file, void *to, size_t size, uint64_t offset)
{
	return read_exactly(file->fd, file->name, to, size, offset);
}

static bool is_in_file(const struct infile *file, struct file_section section)
{
	return section.offset <= file->size && section.size <= file->size - section.offset;
}

static int section_check(const struct infile *file, struct file_section section, const char *what)
{
	if (is_in_file(file, section))
		return 0;
	return fail(-EINVAL, "cannot read %s: it is cut short or damaged (its %s lie past its end)",
		    file->name, what);
}

static int section_load(const struct infile *file, struct file_section section, const char *what,
			uint8_t **bytes)
{
	const int err = section_check(file, section, what);

	if (err)
		return err;
	if (section.size > MAX_SECTION_SIZE)
		return fail(-E2BIG, "cannot read %s: its %s take more than %d MiB", file->name,
			    what, MAX_SECTION_SIZE >> 20);

	*bytes = g_malloc(section.size + 1);
	return infile_read(file, *bytes, section.size, section.offset);
}

static bool has_feature(const struct file_header *head, enum file_feature bit)
{
	return head->features[0] >> bit & 1;
}

static int head_load(const struct infile *file, struct file_header *head)
{
	const int err = infile_read(file, head, MIN(sizeof(*head), file->size), 0);

	if (err)
		return err;
	if (!file->size)
		return refuse(file, "it is empty");
	if (head->magic == GUINT64_SWAP_LE_BE(FILE_MAGIC))
		return refuse(file, "files of the other byte order are not supported");
	if (head->magic != FILE_MAGIC)
		return refuse(file, "it is not a perf.data file");
	if (head->size == FILE_PIPE_HEADER_SIZE && file->size >= head->size)
		return 0;
	if (file->size < sizeof(*head))
		return refuse(file, "it has been cut short");
	if (has_feature(head, FEATURE_DIR_FORMAT))
		return refuse(file, "files from 'perf record --threads' are not supported");
	if (has_feature(head, FEATURE_AUXTRACE))
		return refuse(file, "hardware traces (AUX data) are not supported");
	return section_check(file, (struct file_section){ head->data.offset, 0 }, "records");
}

static int refuse_many(const struct infile *file)
{
	return fail(-E2BIG, "cannot read %s: it is damaged, or has more than %d events or %d ids",
		    file->name, MAX_EVENTS, MAX_IDS);
}

/* The attr and the ids are in their on-disk form. */
static int add_event(struct infile *file, const void *attr, size_t attr_size, const void *ids,
		     size_t ids_size)
{
	struct perf_event_attr known = {};
	g_autofree char *name = NULL;

	file->id_count += ids_size / sizeof(uint64_t);
	/* In a damaged file, many events could point to the same ids and so multiply them. */
	if (file->id_count > file->size / sizeof(uint64_t))
		return refuse(file, "its list of events is damaged");
	if (file->id_count > MAX_IDS || file->header->events->len == MAX_EVENTS)
		return refuse_many(file);

	memcpy(&known, attr, MIN(attr_size, sizeof(known)));
	name = generic_event_name(&known);
	g_array_append_vals(header_add_event(file->header, &known, name)->ids, ids,
			    (guint)(ids_size / sizeof(uint64_t)));
	return 0;
}

static int event_load(struct infile *file, const uint8_t *entry, size_t attr_size)
{
	g_autofree uint8_t *ids = NULL;
	struct file_section section;

	memcpy(&section, entry + attr_size, sizeof(section));
	return section_load(file, section, "event ids", &ids) ?:
		       add_event(file, entry, attr_size, ids, section.size);
}

static int events_load(struct infile *file, const struct file_header *head)
{
	g_autofree uint8_t *entries = NULL;
	uint64_t count;
	int err;

	if (head->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section))
		return refuse(file, "its list of events is damaged");
	count = head->attrs.size / head->attr_size;
	if (!count)
		return refuse(file, "its list of events is damaged");
	if (count > MAX_EVENTS)
		return refuse_many(file);

	err = section_load(file, head->attrs, "events", &entries);
	for (uint64_t i = 0; !err && i < count; i++)
		err = event_load(file, entries + i * head->attr_size,
				 head->attr_size - sizeof(struct file_section));
	return err;
}

/* Loads the sections that the table at that offset lists. Returns 1 if any is past the file's end. */
static int features_load(struct infile *file, const uint64_t bits[FEATURE_WORDS], uint64_t table)
{
	uint64_t total = 0;

	for (int bit = 0; bit < FEATURE_BITS; bit++) {
		GBytes **slot = &file->features.by_bit[bit];
		struct file_section section = { table, sizeof(section) };
		g_autofree uint8_t *bytes = NULL;
		int err = 0;

		if (!(bits[bit / 64] >> bit % 64 & 1))
			continue;
		if (is_in_file(file, section))
			err = infile_read(file, &section, sizeof(section), table);
		table += sizeof(section);
		if (err || !is_in_file(file, section))
			return err ?: 1;
		total += section.size;
		if (total > file->size)
			return refuse(file, "its list of sections is damaged");
		if (total > MAX_SECTION_SIZE)
			return fail(-E2BIG, "cannot read %s: its sections take more than %d MiB",
				    file->name, MAX_SECTION_SIZE >> 20);
		err = section_load(file, section, "sections", &bytes);
		if (err)
			return err;
		if (!*slot)
			*slot = g_bytes_new_take(g_steal_pointer(&bytes), section.size);
	}
	return 0;
}

/* The backup supplies only the features that are missing. */
static int backup_load(struct infile *file, const struct file_header *head)
{
	const uint64_t at = head->attrs.offset + head->attrs.size;
	struct file_backup backup = {};
	const int err = at + sizeof(backup) <= head->data.offset ?
				infile_read(file, &backup, sizeof(backup), at) :
				0;

	return err || backup.magic != BACKUP_MAGIC ?
		       err :
		       MIN(features_load(file, (uint64_t[FEATURE_WORDS]){ backup.features },
					 at + sizeof(backup)),
			   0);
}

static int regular_load(struct infile *file, const struct file_header *head)
{
	int err = events_load(file, head);

	file->data = head->data;
	if (!head->data.size || !is_in_file(file, head->data)) {
		file->truncation = head->data.size ? TRUNCATION_IN_DATA : TRUNCATION_UNFINISHED;
		file->data.size = file->size - file->data.offset;
	} else if (!err) {
		err = features_load(file, head->features, head->data.offset + head->data.size);
		file->truncation = err > 0 ? TRUNCATION_IN_FEATURES : TRUNCATION_NONE;
	}

	if (err >= 0 && file->truncation)
		err = backup_load(file, head);
	return err;
}

static int pipe_take_attr(struct infile *file, struct cursor in)
{
	struct perf_event_attr attr = {};
	const uint8_t *bytes = in.at;

	memcpy(&attr, bytes, MIN(cursor_left(&in), PERF_ATTR_SIZE_VER0));
	if (attr.size < PERF_ATTR_SIZE_VER0 || !cursor_take(&in, attr.size))
		return refuse(file, "its list of events is damaged");
	return add_event(file, bytes, attr.size, in.at, cursor_left(&in));
}

static void set_feature(struct infile *file, uint64_t bit, const void *bytes, size_t size)
{
	if (bit < FEATURE_BITS && size) {
		g_bytes_unref(file->features.by_bit[bit]);
		file->features.by_bit[bit] = g_bytes_new(bytes, size);
	}
}

/* The tracing data follows its record, and the scan has just stepped over it. */
static int pipe_take_tracing_data(struct infile *file, const struct scan *scan, uint32_t size)
{
	const struct file_section section = { scan->data.offset + scan_position(scan) - size,
					      size };
	g_autofree uint8_t *bytes = NULL;
	const int err = section_load(file, section, "tracepoint formats", &bytes);

	if (!err)
		set_feature(file, FEATURE_TRACING_DATA, bytes, size);
	return err;
}

static int pipe_take_record(struct infile *file, const struct scan *scan, const uint8_t *record,
			    const struct perf_event_header *head, GByteArray *build_ids)
{
	struct cursor in = cursor_over(record + sizeof(*head), head->size - sizeof(*head));
	uint64_t bit;

	switch (head->type) {
	case RECORD_ATTR:
		return pipe_take_attr(file, in);
	case RECORD_TRACING_DATA:
		return pipe_take_tracing_data(file, scan, cursor_u32(&in));
	case RECORD_BUILD_ID:
		if (build_ids->len > MAX_SECTION_SIZE)
			return refuse(file, "its list of build ids is damaged");
		bytes_put(build_ids, record, head->size);
		return 0;
	case RECORD_FEATURE:
		bit = cursor_u64(&in);
		set_feature(file, bit, in.at, cursor_left(&in));
		return 0;
	default:
		return 0;
	}
}

/* In pipe mode the events and features are records, and some come last. None is compressed. */
static int pipe_scan(struct infile *file)
{
	g_autoptr(GByteArray) build_ids = g_byte_array_new();
	struct scan scan = infile_scan(file);
	struct perf_event_header head;
	int err = 0;

	scan.keeps_compressed = true;
	for (const uint8_t *record; !err && (record = scan_next(&scan, &head));)
		err = pipe_take_record(file, &scan, record, &head, build_ids);

	set_feature(file, FEATURE_BUILD_ID, build_ids->data, build_ids->len);
	file->dropped = file->data.size - scan_position(&scan);
	file->data.size -= file->dropped;
	file->truncation = file->dropped ? TRUNCATION_IN_DATA : TRUNCATION_NONE;
	scan_release(&scan);
	return err ?: scan.error;
}

static int pipe_load(struct infile *file)
{
	int err;

	file->data =
		(struct file_section){ FILE_PIPE_HEADER_SIZE, file->size - FILE_PIPE_HEADER_SIZE };
	err = pipe_scan(file);
	if (!err && !file->header->events->len)
		return refuse(file, "it ends before its list of events");

	err = err ?: features_parse(&file->features, file->header, file->name);
	/* Only a markrec stream shows whether it is complete; stock perf's does not. */
	if (file->header->by_markrec && !file->features.by_bit[FEATURE_SAMPLE_TIME])
		file->truncation = file->truncation ?: TRUNCATION_UNFINISHED;
	return err;
}

static int file_open(struct infile *file)
{
	const bool is_stdin = !strcmp(file->name, "-");
	struct stat st;

	/* A FIFO waits here for its writer, as it would for cat. */
	file->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			      open(file->name, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &st)) {
		note("cannot read %s: %m", file->name);
		if (errno == ENOENT)
			suggest("markrec -- COMMAND to make a recording, or -i FILE to name one");
		return -errno;
	}

	file->size = (uint64_t)st.st_size;
	if (S_ISREG(st.st_mode))
		file->header->origin.written_at =
			(uint64_t)st.st_mtim.tv_sec * NSEC_PER_SEC + (uint64_t)st.st_mtim.tv_nsec;
	if (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode))
		return spool_copy(file->fd, file->name, &file->size);
	if (S_ISDIR(st.st_mode) && !faccessat(file->fd, "data", F_OK, 0))
		return refuse(
			file,
			"directories from 'perf record --threads' or '--kcore' are not supported");
	return S_ISREG(st.st_mode) ? 0 : refuse(file, "it is neither a regular file nor a pipe");
}

int infile_open(struct infile *file, const char *name)
{
	struct file_header head = {};
	int err;

	*file = (struct infile){ .name = name, .fd = -1, .header = header_new() };
	err = file_open(file) ?: head_load(file, &head);
	if (err)
		return err;
	if (head.size == FILE_PIPE_HEADER_SIZE)
		return pipe_load(file);
	return regular_load(file, &head) ?:
					   features_parse(&file->features, file->header, file->name);
}

void infile_close(struct infile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	features_release(&file->features);
	header_free(file->header);
}

bool infile_is_being_written(const struct infile *file)
{
	if (file->truncation != TRUNCATION_UNFINISHED)
		return false;
	if (flock(file->fd, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(file->fd, LOCK_UN);
	return false;
}

uint64_t infile_left_over(const struct infile *file, const struct scan *scan)
{
	return scan->data.size - scan_position(scan) + scan_partial_size(scan) + file->dropped;
}

int infile_explain_truncation(const struct infile *file, uint64_t left_over)
{
	static const char *const descriptions[] = {
		[TRUNCATION_UNFINISHED] =
			"was never finished (was its recorder killed?): its last records are missing",
		[TRUNCATION_IN_DATA] = "has been cut short: its later records are missing",
		[TRUNCATION_IN_FEATURES] = "has been cut short after its last record",
	};

	if (infile_is_being_written(file))
		return fail(-EINVAL, "%s is still being recorded: this is what it holds so far",
			    file->name);

	note("%s %s", file->name, descriptions[file->truncation]);
	if (left_over)
		note("left out its last %" PRIu64 " bytes, which are not a whole record",
		     left_over);
	if (!file->features.by_bit[FEATURE_EVENT_DESC])
		note("its events' names and formats were cut off, so any markers show as plain samples");
	suggest("markrec repair, to make it readable by stock perf");
	return -EINVAL;
}
