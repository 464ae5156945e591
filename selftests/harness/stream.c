// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "harness/require.h"
#include "harness/stream.h"

static struct entry entry_parse(char *line)
{
	struct entry entry = {};
	uint64_t seconds, ns;
	int used = 0;
	char *end;

	if (sscanf(line, "%" SCNu64 ".%9" SCNu64 " %ms %d/%d [%d] %ms %n", &seconds, &ns,
		   &entry.comm, &entry.pid, &entry.tid, &entry.cpu, &entry.what, &used) != 7)
		fprintf(stderr, "# cannot parse: %s\n", line);
	REQUIRE(used);

	entry.time = seconds * 1000000000 + ns;
	entry.rest = line + used;
	entry.value = strtoull(entry.rest, &end, 10);
	entry.is_sample = end == entry.rest;
	entry.text = end + (*end == ' ');
	return entry;
}

struct stream stream_parse(const char *text)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	uint64_t last = 0;

	lines_for_each(line, text) {
		struct entry entry;

		if (**line == '\t')
			continue;
		entry = entry_parse(*line);
		REQUIRE(entry.time >= last);
		last = entry.time;
		g_array_append_val(entries, entry);
	}
	return (struct stream){ entries->len, (struct entry *)entries->data };
}

static char *output_without_remarks(struct result result)
{
	if (result.status || *result.err)
		fprintf(stderr, "# status %d: %.2000s\n", result.status, result.err);
	REQUIRE(!result.status && !*result.err);
	return result.out;
}

struct stream stream_read(void)
{
	return stream_parse(output_without_remarks(shell("markrec script")));
}

/* A virtual machine's steal time adds markrec's own gauges at random, and only perf prints them. */
char *perf_read(const char *arguments)
{
	return output_without_remarks(
		shell("perf %s | sed '/ gauge [0-9]* markrec\\./d'", arguments));
}

struct stream markers_of(const char *command)
{
	const struct summary summary = summary_parse(shell_ok(
		"markrec -e none --ring-size 16M -- %s 2>messages || ! cat messages >&2 && cat messages",
		command));
	const struct stream stream = stream_read();

	REQUIRE(!summary.lost && summary.written == summary.emitted);
	REQUIRE(stream.count == summary.written);
	return stream;
}

unsigned int stream_count(struct stream stream, const char *what, const char *part)
{
	unsigned int count = 0;

	entries_for_each(entry, stream)
		count += !strcmp(entry->what, what) && strstr(entry->rest, part);
	return count;
}

uint64_t entry_count(const struct entry *entry, const char *event)
{
	const char *note = strstr(entry->rest, g_strdup_printf("\t%s=", event));
	uint64_t count;

	REQUIRE(note && sscanf(strchr(note, '='), "=%" SCNu64, &count) == 1);
	return count;
}

struct summary summary_parse(const char *messages)
{
	const char *line = strstr(messages, "markers: ");
	struct summary summary;

	if (!line)
		fprintf(stderr, "# no summary in: %s\n", messages);
	REQUIRE(line && sscanf(line, "markers: %lu written, %lu lost, %lu emitted",
			       &summary.written, &summary.lost, &summary.emitted) == 3);
	return summary;
}
