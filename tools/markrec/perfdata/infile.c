// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "diagnostic.h"
#include "perfdata/features.h"
#include "perfdata/infile.h"

/* Far above real files, and low enough that a damaged count is refused, not allocated. */
#define MAX_EVENTS 65536
#define MAX_IDS (16 << 20)
#define MAX_SECTION_SIZE (256 << 20)

static int refuse(const struct infile *file, const char *why)
{
	return fail(-EINVAL, "cannot read %s: %s", file->name, why);
}

int infile_read(const struct infile *file, void *to, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count =
			pread(file->fd, (uint8_t *)to + done, size - done, (off_t)(offset + done));

		if (!count)
			return refuse(file, "it has been cut short");
		if (count < 0 && errno != EINTR)
			return fail(-errno, "cannot read %s: %m", file->name);
		done += (size_t)MAX(count, 0);
	}
	return 0;
}

static int section_check(const struct infile *file, struct file_section section, const char *what)
{
	if (section.offset <= file->size && section.size <= file->size - section.offset)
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
	if (head->size == FILE_PIPE_HEADER_SIZE)
		return refuse(file, "files from 'perf record -o -' are not supported");
	if (file->size < sizeof(*head))
		return refuse(file, "it has been cut short");
	if (has_feature(head, FEATURE_COMPRESSED))
		return refuse(file, "files from 'perf record -z' are not supported");
	if (has_feature(head, FEATURE_DIR_FORMAT))
		return refuse(file, "files from 'perf record --threads' are not supported");
	if (has_feature(head, FEATURE_AUXTRACE))
		return refuse(file, "hardware traces (AUX data) are not supported");
	if (!head->data.size)
		return refuse(file, "the recording is still running, or its recorder was killed");
	return section_check(file, head->data, "records");
}

static int event_load(struct infile *file, const uint8_t *entry, size_t attr_size,
		      uint64_t *id_count)
{
	struct perf_event_attr attr = {};
	g_autofree uint8_t *ids = NULL;
	g_autofree char *name = NULL;
	struct file_section section;
	int err;

	memcpy(&attr, entry, MIN(attr_size, sizeof(attr)));
	memcpy(&section, entry + attr_size, sizeof(section));
	*id_count += section.size / sizeof(uint64_t);
	if (*id_count > MAX_IDS)
		return refuse(file, "its list of event ids is damaged");

	err = section_load(file, section, "event ids", &ids);
	if (err)
		return err;

	name = g_strdup_printf("type%u/config=%#llx/", attr.type, attr.config);
	g_array_append_vals(header_add_event(file->header, &attr, name)->ids, ids,
			    (guint)(section.size / sizeof(uint64_t)));
	return 0;
}

static int events_load(struct infile *file, const struct file_header *head)
{
	g_autofree uint8_t *entries = NULL;
	uint64_t count, id_count = 0;
	int err;

	if (head->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section))
		return refuse(file, "its list of events is damaged");
	count = head->attrs.size / head->attr_size;
	if (!count || count > MAX_EVENTS)
		return refuse(file, "its list of events is damaged");

	err = section_load(file, head->attrs, "events", &entries);
	for (uint64_t i = 0; !err && i < count; i++)
		err = event_load(file, entries + i * head->attr_size,
				 head->attr_size - sizeof(struct file_section), &id_count);
	return err;
}

static int feature_load(struct infile *file, const struct file_header *head,
			const struct feature *feature)
{
	const uint64_t earlier = head->features[0] & ((UINT64_C(1) << feature->bit) - 1);
	const uint64_t entry =
		(uint64_t)__builtin_popcountll(earlier) * sizeof(struct file_section);
	g_autofree uint8_t *bytes = NULL;
	struct file_section section;
	struct cursor in;
	int err;

	err = infile_read(file, &section, sizeof(section),
			  head->data.offset + head->data.size + entry);
	if (!err)
		err = section_load(file, section, feature->name, &bytes);
	if (err)
		return err;

	in = cursor_over(bytes, section.size);
	feature->read(file->header, &in);
	if (in.overrun)
		return fail(-EINVAL, "cannot read %s: its section of %s is damaged", file->name,
			    feature->name);
	return 0;
}

static int file_open(struct infile *file)
{
	struct stat st;

	if (!strcmp(file->name, "-"))
		return refuse(file, "reading from a pipe is not supported");

	file->fd = open(file->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &st)) {
		note("cannot read %s: %m", file->name);
		if (errno == ENOENT)
			suggest("markrec -- COMMAND to make a recording, or -i FILE to name one");
		return -errno;
	}
	if (!S_ISREG(st.st_mode))
		return refuse(file, "it is not a regular file");

	file->size = (uint64_t)st.st_size;
	return 0;
}

int infile_open(struct infile *file, const char *name)
{
	struct file_header head = {};
	int err;

	*file = (struct infile){ .name = name, .fd = -1, .header = header_new() };
	err = file_open(file);
	if (!err)
		err = head_load(file, &head);
	if (!err)
		err = events_load(file, &head);
	for (const struct feature *feature = features; !err && feature->name; feature++)
		if (feature->read && has_feature(&head, feature->bit))
			err = feature_load(file, &head, feature);

	file->data = head.data;
	return err;
}

void infile_close(struct infile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	header_free(file->header);
}
