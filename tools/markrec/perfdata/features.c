// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "perfdata/features.h"
#include "perfdata/tracing_data.h"

#define VERSION_PREFIX "markrec "
#define ENDS_EARLY " ends early"
#define ALL_WAKEUPS " all wake-ups"
#define KEEPS_WAITS " keeps waits"
#define MISSING_FORMAT(u32) " missing pid=%" u32 " name="
#define MISSING_REASON " reason="
#define MISSING_COUNT_FORMAT(u64) " missing processes=%" u64
#define MULTIPLEXED " multiplexed event=%u missed_ppm=%u"
#define MAX_VERSION_PARTS 1024
#define MAX_COMMAND_WORDS 65536
#define KEEP_RULE_FORMAT(u64) \
	" selection above_ns=%" u64 " slow=%" u64 " normal=%" u64 " kept=%" u64 " span="

static void put_sized_string(GByteArray *out, const char *text)
{
	bytes_put_u32(out, (uint32_t)string_padded_size(text, FILE_STRING_ALIGN));
	bytes_put_string(out, text, FILE_STRING_ALIGN);
}

static char *take_sized_string(struct cursor *in)
{
	const uint32_t size = cursor_u32(in);
	const char *text = cursor_take(in, size);

	return text ? g_strndup(text, size) : g_strdup("");
}

static void build_ids_write(const struct header *header, GByteArray *out)
{
	GHashTableIter iter;
	void *path, *value;

	g_hash_table_iter_init(&iter, header->build_ids);
	while (g_hash_table_iter_next(&iter, &path, &value)) {
		const struct build_id *id = value;
		struct file_build_id entry = { .pid = -1, .size = id->size };

		if (!id->size)
			continue;
		/* The names of the kernel and its modules are in brackets. */
		entry.header.misc =
			*(char *)path == '[' ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
		entry.header.misc |= MISC_BUILD_ID_SIZE;
		entry.header.size =
			(uint16_t)(sizeof(entry) + string_padded_size(path, FILE_STRING_ALIGN));
		memcpy(entry.bytes, id->bytes, id->size);
		bytes_put(out, &entry, sizeof(entry));
		bytes_put_string(out, path, FILE_STRING_ALIGN);
	}
}

static void build_ids_read(struct header *header, struct cursor *in)
{
	while (cursor_left(in)) {
		struct build_id id = { .size = BUILD_ID_MAX };
		g_autofree char *path = NULL;
		struct file_build_id entry;
		const char *padded;
		size_t size;

		cursor_copy(in, &entry, sizeof(entry));
		/* A size that is too small wraps around, and so overruns. */
		size = entry.header.size - sizeof(entry);
		padded = cursor_take(in, size);
		if (!padded)
			return;

		if (entry.header.misc & MISC_BUILD_ID_SIZE)
			id.size = MIN(entry.size, BUILD_ID_MAX);
		memcpy(id.bytes, entry.bytes, id.size);
		path = g_strndup(padded, size);
		header_add_build_id(header, path, &id);
	}
}

static struct utsname this_machine(void)
{
	struct utsname names = {};

	uname(&names);
	return names;
}

static void hostname_write(const struct header *header G_GNUC_UNUSED, GByteArray *out)
{
	put_sized_string(out, this_machine().nodename);
}

static void osrelease_write(const struct header *header G_GNUC_UNUSED, GByteArray *out)
{
	put_sized_string(out, this_machine().release);
}

static void hostname_read(struct header *header, struct cursor *in)
{
	g_autofree char *text = take_sized_string(in);

	g_strlcpy(header->origin.hostname, text, sizeof(header->origin.hostname));
}

static void osrelease_read(struct header *header, struct cursor *in)
{
	g_autofree char *text = take_sized_string(in);

	g_strlcpy(header->origin.release, text, sizeof(header->origin.release));
}

static void arch_write(const struct header *header G_GNUC_UNUSED, GByteArray *out)
{
	put_sized_string(out, this_machine().machine);
}

static void arch_read(struct header *header, struct cursor *in)
{
	g_autofree char *text = take_sized_string(in);

	g_strlcpy(header->origin.arch, text, sizeof(header->origin.arch));
}

static void missing_write(const struct header *header, GString *text)
{
	array_for_each(const struct missing_process, process, header->missing) {
		g_string_append_printf(text, ";" MISSING_FORMAT(PRIu32), process->pid);
		g_string_append_uri_escaped(text, process->name, NULL, FALSE);
		g_string_append(text, MISSING_REASON);
		g_string_append_uri_escaped(text, process->reason, " ,:/'", FALSE);
	}
	if (header->missing_count > header->missing->len)
		g_string_append_printf(text, ";" MISSING_COUNT_FORMAT(PRIu64),
				       header->missing_count);
}

static void missing_read(struct header *header, char *part)
{
	g_autofree char *name = NULL, *reason = NULL;
	char *rest = strstr(part, MISSING_REASON);
	uint64_t count;
	int name_at = 0;
	uint32_t pid;

	if (sscanf(part, MISSING_COUNT_FORMAT(SCNu64), &count) == 1)
		header->missing_count = MAX(header->missing_count, count);
	if (sscanf(part, MISSING_FORMAT(SCNu32) "%n", &pid, &name_at) < 1 || !name_at || !rest ||
	    rest < part + name_at)
		return;

	name = g_uri_unescape_segment(part + name_at, rest, NULL);
	reason = g_uri_unescape_string(rest + strlen(MISSING_REASON), NULL);
	header_add_missing(header, pid, name ?: "", reason ?: "", NULL);
}

/* perf.data has no section for a tool's own data, but perf does not parse the version string. */
static void version_write(const struct header *header, GByteArray *out)
{
	g_autoptr(GString) text = g_string_new(VERSION_PREFIX MARKREC_VERSION);

	if (header->ends_early)
		g_string_append(text, ";" ENDS_EARLY);
	if (header->sees_all_wakeups)
		g_string_append(text, ";" ALL_WAKEUPS);
	if (header->keeps_waits)
		g_string_append(text, ";" KEEPS_WAITS);
	array_for_each(const struct keep_rule, rule, header->keep_rules) {
		g_string_append_printf(text, ";" KEEP_RULE_FORMAT(PRIu64), rule->above_ns,
				       rule->slow, rule->normal, rule->normal_kept);
		g_string_append_uri_escaped(text, rule->span, NULL, FALSE);
	}
	missing_write(header, text);
	for (unsigned int i = 0; i < header->events->len; i++)
		if (header_event(header, i)->missed_ppm)
			g_string_append_printf(text, ";" MULTIPLEXED, i,
					       header_event(header, i)->missed_ppm);
	put_sized_string(out, text->str);
}

static void multiplexed_read(struct header *header, const char *part)
{
	unsigned int index, missed;

	if (sscanf(part, MULTIPLEXED, &index, &missed) == 2 && index < header->events->len)
		header_event(header, index)->missed_ppm = MIN(missed, PPM);
}

static void version_read(struct header *header, struct cursor *in)
{
	g_autofree char *version = take_sized_string(in);
	g_auto(GStrv) parts = g_strsplit(version, ";", MAX_VERSION_PARTS);

	header->by_markrec = g_str_has_prefix(version, VERSION_PREFIX);
	for (char **part = parts; header->by_markrec && *part; part++) {
		struct keep_rule rule = {};
		int name_at = 0;

		header->ends_early |= !strcmp(*part, ENDS_EARLY);
		header->keeps_waits |= !strcmp(*part, KEEPS_WAITS);
		header->sees_all_wakeups |= !strcmp(*part, ALL_WAKEUPS);
		missing_read(header, *part);
		multiplexed_read(header, *part);
		if (sscanf(*part, KEEP_RULE_FORMAT(SCNu64) "%n", &rule.above_ns, &rule.slow,
			   &rule.normal, &rule.normal_kept, &name_at) < 4 ||
		    !name_at)
			continue;
		rule.span =
			g_uri_unescape_string(*part + name_at, NULL) ?: g_strdup(*part + name_at);
		g_array_append_val(header->keep_rules, rule);
	}
}

static void cpus_write(const struct header *header G_GNUC_UNUSED, GByteArray *out)
{
	bytes_put_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
	bytes_put_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static void cpus_read(struct header *header, struct cursor *in)
{
	cursor_u32(in); /* those that are possible */
	header->origin.cpus = cursor_u32(in);
}

static void command_write(const struct header *header, GByteArray *out)
{
	bytes_put_u32(out, g_strv_length(header->command));
	for (char **word = header->command; *word; word++)
		put_sized_string(out, *word);
}

/* Whether a word of perf record's may narrow the target, or filter an event. */
static bool may_narrow(const char *word)
{
	static const char *const names[] = { "--pi",   "--tid", "--u",	"--cp", "--cg",
					     "--per-", "--fi",	"--de", "--con" };

	if (word[0] == '-' && word[1] != '-') {
		/* Only flags can come before another option in the same word. */
		const char option = word[1 + strspn(word + 1, "abdgiqsvBNPRTW")];

		return option && strchr("ptuCDG", option);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (g_str_has_prefix(word, names[i]) && !g_str_has_prefix(word, "--user-"))
			return true;
	return false;
}

static char **take_words(struct cursor in)
{
	const uint32_t count = cursor_u32(&in);
	GPtrArray *words = g_ptr_array_new();

	for (uint32_t left = MIN(count, MAX_COMMAND_WORDS); left && cursor_left(&in); left--)
		g_ptr_array_add(words, take_sized_string(&in));
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, FALSE);
}

/*
 * Stock perf watches the whole machine unless it has a target, or a command whose exec enables the
 * events. Only its command line shows a target.
 */
static void command_read(struct header *header, struct cursor *in)
{
	struct cursor words = *in;
	bool is_narrow = header->by_markrec;

	header->command = take_words(*in);
	/* perf 7.3 keeps only its own path, and then nothing shows that there was no target. */
	is_narrow |= g_strv_length(header->command) < 2;
	for (uint32_t left = cursor_u32(&words); left && !is_narrow && !words.overrun; left--) {
		g_autofree char *word = take_sized_string(&words);

		if (!strcmp(word, "--"))
			break;
		is_narrow = may_narrow(word);
	}
	pointers_for_each(const struct event, event, header->events)
		if (event->is_wakeup && !is_narrow && !words.overrun && !event->attr.freq &&
		    event->attr.sample_period == 1 && !event->attr.enable_on_exec &&
		    !event->attr.exclude_kernel)
			header->sees_all_wakeups = true;
}

static void events_write(const struct header *header, GByteArray *out)
{
	bytes_put_u32(out, header->events->len);
	bytes_put_u32(out, FILE_ATTR_SIZE);
	pointers_for_each(const struct event, event, header->events) {
		bytes_put(out, &event->attr, FILE_ATTR_SIZE);
		bytes_put_u32(out, event->ids->len);
		put_sized_string(out, event->name);
		bytes_put(out, event->ids->data, event->ids->len * sizeof(uint64_t));
	}
}

/* Only the names are not known from the attrs. The events come in the same order. */
static void events_read(struct header *header, struct cursor *in)
{
	const uint32_t count = cursor_u32(in);
	const uint32_t attr_size = cursor_u32(in);

	for (unsigned int i = 0; i < MIN(count, header->events->len); i++) {
		struct event *event = header_event(header, i);
		uint32_t ids;

		cursor_take(in, attr_size);
		ids = cursor_u32(in);
		g_free(event->name);
		event->name = take_sized_string(in);
		cursor_take_array(in, ids, sizeof(uint64_t));
	}
}

static void sample_time_write(const struct header *header, GByteArray *out)
{
	bytes_put_u64(out, header->first_time);
	bytes_put_u64(out, header->last_time);
}

static void sample_time_read(struct header *header, struct cursor *in)
{
	header->first_time = cursor_u64(in);
	header->last_time = cursor_u64(in);
}

static void clock_resolution_write(const struct header *header G_GNUC_UNUSED, GByteArray *out)
{
	struct timespec resolution = {};

	clock_getres(CLOCK_MONOTONIC, &resolution);
	bytes_put_u64(out, (uint64_t)resolution.tv_nsec);
}

/* One instant on both clocks, from which "perf script -F tod" gives the time of day. */
static void clock_data_write(const struct header *header G_GNUC_UNUSED, GByteArray *out)
{
	const uint64_t now = clock_perf_now();

	bytes_put_u32(out, 1); /* version */
	bytes_put_u32(out, CLOCK_MONOTONIC);
	bytes_put_u64(out, now + clock_wall_offset());
	bytes_put_u64(out, now);
}

static void clock_data_read(struct header *header, struct cursor *in)
{
	uint64_t wall;

	if (cursor_u32(in) != 1)
		return;
	cursor_u32(in);
	wall = cursor_u64(in);
	header->origin.wall_offset = wall - cursor_u64(in);
}

/* Another tool may have chosen the same bit. symbols/packed.c reads the rest. */
static void symbols_read(struct header *header, struct cursor *in)
{
	struct cursor start = *in;

	if (cursor_u64(&start) != SYMBOLS_MAGIC)
		return;
	header->packed_symbols = g_bytes_new(in->at, cursor_left(in));
	pointers_for_each(struct event, event, header->events)
		event->is_unwound = event->attr.sample_stack_user && !event_copies_stack(event) &&
				    event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

static const struct feature_ops {
	enum file_feature bit;
	const char *name;
	/* NULL if it does not come from the header. */
	void (*write)(const struct header *header, GByteArray *out);
	/* NULL if markrec does not use the feature. Damage is reported through the cursor. */
	void (*read)(struct header *header, struct cursor *in);
} feature_ops[] = {
	{ FEATURE_TRACING_DATA, "tracepoint formats", tracing_data_write, tracing_data_read },
	{ FEATURE_BUILD_ID, "build ids", build_ids_write, build_ids_read },
	{ FEATURE_HOSTNAME, "host name", hostname_write, hostname_read },
	{ FEATURE_OSRELEASE, "kernel release", osrelease_write, osrelease_read },
	{ FEATURE_VERSION, "version", version_write, version_read },
	{ FEATURE_ARCH, "architecture", arch_write, arch_read },
	{ FEATURE_NRCPUS, "CPU count", cpus_write, cpus_read },
	{ FEATURE_CMDLINE, "command line", command_write, command_read },
	{ FEATURE_EVENT_DESC, "event names", events_write, events_read },
	{ FEATURE_SAMPLE_TIME, "time range", sample_time_write, sample_time_read },
	{ FEATURE_CLOCKID, "clock resolution", clock_resolution_write, NULL },
	{ FEATURE_CLOCK_DATA, "clock data", clock_data_write, clock_data_read },
	{ FEATURE_SYMBOLS, "symbols", NULL, symbols_read },
	{},
};

void features_set_compression(struct features *features, const struct compression *compression)
{
	const struct file_compression section = { 0, COMPRESSION_ZSTD, compression->level,
						  compression->ratio, COMPRESSION_MMAP_LEN };

	g_clear_pointer(&features->by_bit[FEATURE_COMPRESSED], g_bytes_unref);
	if (compression->level)
		features->by_bit[FEATURE_COMPRESSED] = g_bytes_new(&section, sizeof(section));
}

static GBytes *feature_build(const struct feature_ops *ops, const struct header *header)
{
	GByteArray *bytes = g_byte_array_new();

	ops->write(header, bytes);
	return g_byte_array_free_to_bytes(bytes);
}

void features_rewrite(struct features *features, const struct header *header, enum file_feature bit)
{
	for (const struct feature_ops *ops = feature_ops; ops->name; ops++) {
		if (ops->bit == bit && features->by_bit[bit]) {
			g_bytes_unref(features->by_bit[bit]);
			features->by_bit[bit] = feature_build(ops, header);
		}
	}
}

struct features features_build(const struct header *header)
{
	struct features features = {};

	for (const struct feature_ops *ops = feature_ops; ops->name; ops++)
		if (ops->write)
			features.by_bit[ops->bit] = feature_build(ops, header);
	features_set_compression(&features, &header->compression);
	return features;
}

int features_parse(const struct features *features, struct header *header, const char *name)
{
	for (const struct feature_ops *ops = feature_ops; ops->name; ops++) {
		GBytes *bytes = features->by_bit[ops->bit];
		struct cursor in;

		if (!bytes || !ops->read)
			continue;
		in = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
		ops->read(header, &in);
		if (in.overrun)
			return fail(-EINVAL, "cannot read %s: its section of %s is damaged", name,
				    ops->name);
	}
	return 0;
}

void features_release(struct features *features)
{
	for (int bit = 0; bit < FEATURE_BITS; bit++)
		g_clear_pointer(&features->by_bit[bit], g_bytes_unref);
}

void features_pack(const struct features *features, GByteArray *out, uint64_t offset,
		   uint64_t bits[FEATURE_WORDS])
{
	size_t entry = out->len;

	memset(bits, 0, FEATURE_WORDS * sizeof(*bits));
	for (int bit = 0; bit < FEATURE_BITS; bit++) {
		if (!features->by_bit[bit])
			continue;
		bits[bit / 64] |= UINT64_C(1) << bit % 64;
		g_byte_array_set_size(out, out->len + (guint)sizeof(struct file_section));
	}

	for (int bit = 0; bit < FEATURE_BITS; bit++) {
		GBytes *bytes = features->by_bit[bit];
		const struct file_section section = { offset + out->len,
						      bytes ? g_bytes_get_size(bytes) : 0 };

		if (!bytes)
			continue;
		bytes_put(out, g_bytes_get_data(bytes, NULL), section.size);
		memcpy(out->data + entry, &section, sizeof(section));
		entry += sizeof(section);
	}
}
