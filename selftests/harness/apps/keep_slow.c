// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: keep_slow [-r] FULL KEPT SPAN NS [SPAN NS]...
 * Writes what --keep-slow would have made of a full recording, with no random sample unless -r is
 * given. So both files are of the same run, to the nanosecond.
 */
#include <fcntl.h>
#include <stdlib.h>

#include "perfdata/infile.h"
#include "record/keep/keep.h"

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
	for (size_t at = 0; at < full.data.size;
	     at += ((struct perf_event_header *)(data + at))->size)
		writer_copy(keep_writer(keep), (const void *)(data + at));
	err = keep_finish(keep, TRIGGER_COUNT) ?: writer_finish(file, &size);

	keep_free(keep);
	writer_free(file);
	infile_close(&full);
	g_array_unref(options.keep_slow);
	return err != 0;
}
