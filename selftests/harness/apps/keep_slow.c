// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: keep_slow [-r] FULL KEPT SPAN NS [SPAN NS]...
 * Writes what --keep-slow would have made of a full recording, with no random sample unless -r is
 * given. So both files are of the same run, to the nanosecond.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "perfdata/decode.h"
#include "perfdata/infile.h"
#include "record/keep/batch.h"
#include "record/keep/keep.h"

static bool add_briefly(struct writer *writer, const struct record *record)
{
	const struct marker_origin origin = { record->pid, record->tid, record->cpu, record->time };
	const struct marker *marker = &record->marker;
	const struct ring_entry entry = {
		.value = marker->value,
		.caller = marker->caller,
		.seq = marker->seq,
		.cpu = (uint16_t)record->cpu,
		.text_len = (uint16_t)marker->text_len,
		.kind = (uint8_t)marker->kind,
	};

	if (marker->flags || marker->counters || marker->start_ns || marker->end_ns ||
	    record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || !brief_marker_holds(&entry))
		return false;
	writer_append(writer, brief_marker_put(writer_reserve(writer, UINT16_MAX), &origin, &entry,
					       marker->text));
	return true;
}

/* Most markers come brief, as from a ring, and every third as a sample, as from the module. */
static void feed(struct keep *keep, struct header *header, const uint8_t *data, size_t size)
{
	struct decoder *decoder = decoder_new(header);
	unsigned int count = 0;
	struct record record;

	for (const uint8_t *at = data; at < data + size;
	     at += ((const struct perf_event_header *)at)->size)
		if (!record_is_own_marker((const void *)at) || ++count % 3 == 0 ||
		    !decoder_decode(decoder, at, &record) ||
		    !add_briefly(keep_writer(keep), &record))
			writer_copy(keep_writer(keep), (const void *)at);
	decoder_free(decoder);
}

int main(int argc, char **argv)
{
	const bool has_sample = argc > 1 && !strcmp(argv[1], "-r");
	const struct keep_options options = { keep_rules_new(),
					      .normal_share = has_sample ? 0 : 1e-18 };
	g_autofree uint8_t *data = NULL;
	struct writer *file;
	struct infile full;
	struct keep *keep;
	uint64_t size;
	int err;

	g_random_set_seed(1);
	argc -= has_sample;
	argv += has_sample;
	for (int i = 3; i + 1 < argc; i += 2) {
		const struct keep_rule rule = { g_strdup(argv[i]),
						.above_ns = strtoull(argv[i + 1], NULL, 10) };

		g_array_append_val(options.keep_slow, rule);
	}
	if (argc < 5 || infile_open(&full, argv[1]))
		return 1;
	header_set_keep_rules(full.header, options.keep_slow);
	full.header->command = g_strdupv(argv);
	data = g_malloc(full.data.size);
	if (infile_read(&full, data, full.data.size, full.data.offset) ||
	    writer_open_file(&file, open(argv[2], O_RDWR | O_CREAT | O_TRUNC, 0600), argv[2],
			     full.header))
		return 1;

	keep = keep_new(&options, full.header, file, argv[2]);
	feed(keep, full.header, data, full.data.size);
	err = keep_finish(keep, TRIGGER_COUNT) ?: writer_finish(file, &size);

	keep_free(keep);
	writer_free(file);
	infile_close(&full);
	g_array_unref(options.keep_slow);
	return err != 0;
}
