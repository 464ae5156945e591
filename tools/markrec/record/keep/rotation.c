// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "record/keep/rotation.h"
#include "symbols/machine.h"

/* The file that is being written. */
struct part {
	struct writer *writer; /* NULL after a cut that failed */
	struct header header; /* the recording's, copied shallowly, with its own times and counts */
	uint64_t start_size; /* of the repeated side-band records */
	bool has_content; /* samples, markers or losses */
};

struct rotation {
	const struct rotation_options *options;
	const struct header *header;
	struct outfile *file;
	struct writer *writer;
	struct part part;
	struct machine *machine;
	struct decoder *decoder;
	GArray *counted; /* struct keep_rule: the recording's counts at the last cut */
	uint64_t due_at; /* on perf's clock */
	bool is_full;

	GQueue finished; /* the paths that --switch-max-files may delete, or else the newest; oldest first */
	uint64_t written;
	int64_t last_stamp;
	GThreadPool *deleter;
};

static GArray *rules_copy(const GArray *rules)
{
	return g_array_append_vals(array_of(struct keep_rule), rules->data, rules->len);
}

/* Takes over what the recording has learnt since, such as build ids. */
static void update_header(struct rotation *rotation)
{
	struct header *header = &rotation->part.header;
	struct header own = *header;

	*header = *rotation->header;
	header->first_time = own.first_time;
	header->last_time = own.last_time;
	g_clear_pointer(&own.keep_rules, g_array_unref);
	header->keep_rules = rules_copy(rotation->header->keep_rules);
	for (unsigned int i = 0; i < header->keep_rules->len; i++) {
		const struct keep_rule *before = array_at(struct keep_rule, rotation->counted, i);
		struct keep_rule *rule = array_at(struct keep_rule, header->keep_rules, i);

		rule->slow -= before->slow;
		rule->normal -= before->normal;
		rule->normal_kept -= before->normal_kept;
	}
}

static void part_release(struct part *part)
{
	writer_free(part->writer);
	g_clear_pointer(&part->header.keep_rules, g_array_unref);
	*part = (struct part){};
}

static int part_open(struct rotation *rotation)
{
	struct part *part = &rotation->part;
	int err;

	g_clear_pointer(&rotation->counted, g_array_unref);
	rotation->counted = rules_copy(rotation->header->keep_rules);
	rotation->is_full = false;
	update_header(rotation);
	err = writer_open_file(&part->writer, rotation->file->fd, rotation->file->path,
			       &part->header);
	if (err) {
		part_release(part);
		return err;
	}

	machine_synthesize(rotation->machine, part->writer);
	err = writer_flush(part->writer);
	part->start_size = writer_stored(part->writer).size;
	return err;
}

/* Deleting a large file takes long enough for the rings to overflow, so a thread does it. */
static void delete_file(void *path, void *context G_GNUC_UNUSED)
{
	if (unlink(path) && errno != ENOENT)
		note("cannot delete %s: %m", (const char *)path);
	g_free(path);
}

static void add_finished(struct rotation *rotation, char *path, uint64_t size)
{
	const uint64_t max_files = rotation->options->max_files;

	note("wrote %s (%.1f MiB)", path, (double)size / (1 << 20));
	rotation->written++;
	g_queue_push_tail(&rotation->finished, path);
	if (max_files && rotation->finished.length > max_files)
		g_thread_pool_push(rotation->deleter, g_queue_pop_head(&rotation->finished), NULL);
	else if (!max_files && rotation->finished.length > 1)
		g_free(g_queue_pop_head(&rotation->finished));
}

/* After an error the file keeps the output's name, and ends early as any recording would. */
static int part_finish(struct rotation *rotation, uint64_t *size)
{
	g_autofree char *path = NULL;
	int err;

	update_header(rotation);
	err = writer_finish(rotation->part.writer, size);
	part_release(&rotation->part);
	if (err)
		return err;

	path = outfile_stamped_path(rotation->file->path, &rotation->last_stamp);
	err = outfile_rotate(rotation->file, path);
	if (!err)
		add_finished(rotation, g_steal_pointer(&path), *size);
	return err;
}

static void take_record(struct rotation *rotation, const struct perf_event_header *record)
{
	struct part *part = &rotation->part;
	struct record decoded;

	writer_copy(part->writer, record);
	if (record->type == PERF_RECORD_SAMPLE) {
		header_extend_time(&part->header, ((const struct sample_head *)record)->time);
		part->has_content = true;
	} else if (record->type == PERF_RECORD_LOST) {
		part->has_content = true;
	} else if (record->type < RECORD_TOOL_FIRST &&
		   decoder_decode(rotation->decoder, (const uint8_t *)record, &decoded)) {
		machine_update(rotation->machine, &decoded);
	}
}

static int rotation_write(void *context, const void *records, size_t size)
{
	struct rotation *rotation = context;
	const struct part *part = &rotation->part;
	const uint8_t *at = records, *end = at + size;
	int err;

	for (; at < end; at += ((const struct perf_event_header *)at)->size)
		take_record(rotation, (const void *)at);
	err = writer_flush(part->writer);
	rotation->is_full =
		!err && rotation->options->size &&
		writer_stored(part->writer).size - part->start_size >= rotation->options->size;
	return err;
}

static bool has_new_counts(const struct rotation *rotation)
{
	const GArray *rules = rotation->header->keep_rules;

	return rules->len && memcmp(rules->data, rotation->counted->data,
				    rules->len * sizeof(struct keep_rule)) != 0;
}

/* A last part with nothing in it is dropped, or it would displace a useful one. */
static int rotation_finish(void *context, int err, uint64_t *size)
{
	struct rotation *rotation = context;
	const char *output = rotation->file->path, *newest;

	if (rotation->part.writer &&
	    (err || rotation->part.has_content || has_new_counts(rotation) || !rotation->written))
		err = part_finish(rotation, size) ?: err;
	if (err)
		return err;

	newest = g_queue_peek_tail(&rotation->finished);
	if (unlink(output) || link(newest, output))
		note("cannot make %s a hard link to %s: %m", output, newest);
	else if (rotation->written > 1)
		note("%s is the newest of %" PRIu64 " files", output, rotation->written);
	return 0;
}

static void rotation_free(void *context)
{
	struct rotation *rotation = context;

	part_release(&rotation->part);
	g_thread_pool_free(rotation->deleter, FALSE, TRUE);
	g_queue_clear_full(&rotation->finished, g_free);
	g_array_unref(rotation->counted);
	decoder_free(rotation->decoder);
	machine_free(rotation->machine);
	g_free(rotation);
}

int rotation_open(struct rotation **result, struct writer **writer,
		  const struct rotation_options *options, struct outfile *file,
		  const struct header *header)
{
	static const struct writer_ops ops = { .write = rotation_write,
					       .finish = rotation_finish,
					       .free = rotation_free };
	struct rotation *rotation = g_new(struct rotation, 1);

	*rotation = (struct rotation){
		.options = options,
		.header = header,
		.file = file,
		.writer = writer_new(&ops, rotation, 0),
		.machine = machine_new_sideband(),
		.decoder = decoder_new(header),
		.due_at = options->period_ns ? clock_perf_now() + options->period_ns : UINT64_MAX,
		.deleter = g_thread_pool_new(delete_file, NULL, 1, FALSE, NULL),
	};
	*result = rotation;
	*writer = rotation->writer;
	return part_open(rotation);
}

bool rotation_is_due(struct rotation *rotation, uint64_t time)
{
	const uint64_t period = rotation->options->period_ns;

	if (!period || time < rotation->due_at)
		return rotation->is_full;
	rotation->due_at += (time - rotation->due_at) / period * period + period;
	return true;
}

void rotation_cut(struct rotation *rotation)
{
	uint64_t size;

	if (writer_flush(rotation->writer) || !(rotation->part.has_content || rotation->is_full))
		return;
	writer_fail(rotation->writer, part_finish(rotation, &size) ?: part_open(rotation));
	rotation->is_full = false;
}
