// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <linux/hw_breakpoint.h>
#include <stdint.h>
#include <string.h>

#include "events/generic.h"

/* Each table is indexed by the kernel's number, and holds the spellings that perf takes. */
static const char *const hardware[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles cpu-cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches branch-instructions",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend idle-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend idle-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
	NULL,
};

static const char *const software[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
	[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults faults",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches cs",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations migrations",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
	[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
	[PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
	[PERF_COUNT_SW_DUMMY] = "dummy",
	[PERF_COUNT_SW_BPF_OUTPUT] = "bpf-output",
	[PERF_COUNT_SW_CGROUP_SWITCHES] = "cgroup-switches",
	NULL,
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache l1-d l1d L1-data",
	[PERF_COUNT_HW_CACHE_L1I] = "L1-icache l1-i l1i L1-instruction",
	[PERF_COUNT_HW_CACHE_LL] = "LLC L2",
	[PERF_COUNT_HW_CACHE_DTLB] = "dTLB d-tlb Data-TLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB i-tlb Instruction-TLB",
	[PERF_COUNT_HW_CACHE_BPU] = "branch bpu btb bpc",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
	NULL,
};

static const char *const cache_operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = "load loads read",
	[PERF_COUNT_HW_CACHE_OP_WRITE] = "store stores write",
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = "prefetch prefetches speculative-read speculative-load",
	NULL,
};

static const char *const cache_results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = "refs Reference ops access",
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = "misses miss",
	NULL,
};

/* By operation, and then by result. */
static const char *const cache_endings[] = {
	"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
};

/* Returns the index of the entry that the text starts with, and steps past it; or -1. */
static int take_word(const char **text, const char *const *table)
{
	for (int index = 0; table[index]; index++) {
		for (const char *word = table[index]; *word; word += strspn(word, " ")) {
			const size_t len = strcspn(word, " ");

			if (!g_ascii_strncasecmp(*text, word, len) &&
			    (!(*text)[len] || ((*text)[len] == '-' && (*text)[len + 1]))) {
				*text += len + !!(*text)[len];
				return index;
			}
			word += len;
		}
	}
	return -1;
}

static bool lookup_plain(const char *name, const char *const *table, enum perf_type_id type,
			 struct perf_event_attr *attr)
{
	const int index = take_word(&name, table);

	attr->type = type;
	attr->config = (__u64)index;
	return index >= 0 && !*name;
}

/* CACHE[-OPERATION][-RESULT], where the defaults are loads and accesses. */
static bool lookup_cache(const char *name, struct perf_event_attr *attr)
{
	const int cache = take_word(&name, caches);
	const int operation = take_word(&name, cache_operations);
	const int result = take_word(&name, cache_results);

	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = (__u64)(MAX(cache, 0) | MAX(operation, 0) << 8 | MAX(result, 0) << 16);
	return cache >= 0 && !*name;
}

static bool lookup_raw(const char *name, struct perf_event_attr *attr)
{
	guint64 config;

	if (name[0] != 'r' ||
	    !g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
					G_MAXUINT64, &config, NULL))
		return false;

	attr->type = PERF_TYPE_RAW;
	attr->config = config;
	return true;
}

bool generic_event_lookup(const char *name, struct perf_event_attr *attr)
{
	return lookup_plain(name, hardware, PERF_TYPE_HARDWARE, attr) ||
	       lookup_plain(name, software, PERF_TYPE_SOFTWARE, attr) || lookup_cache(name, attr) ||
	       lookup_raw(name, attr);
}

/* Appends the usual spelling of a table's entry. Returns false if there is no such entry. */
static bool append_word(GString *name, const char *const *table, uint64_t index)
{
	if (index >= g_strv_length((char **)table))
		return false;
	g_string_append_len(name, table[index], (gssize)strcspn(table[index], " "));
	return true;
}

static bool append_cache(GString *name, uint64_t config)
{
	const uint64_t operation = config >> 8 & 0xff, result = config >> 16;

	if (operation >= PERF_COUNT_HW_CACHE_OP_MAX || result >= PERF_COUNT_HW_CACHE_RESULT_MAX ||
	    !append_word(name, caches, config & 0xff))
		return false;
	g_string_append_printf(name, "-%s",
			       cache_endings[operation * PERF_COUNT_HW_CACHE_RESULT_MAX + result]);
	return true;
}

static bool append_event(GString *name, const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
		return append_word(name, hardware, attr->config & PERF_HW_EVENT_MASK);
	case PERF_TYPE_SOFTWARE:
		return append_word(name, software, attr->config);
	case PERF_TYPE_HW_CACHE:
		return append_cache(name, attr->config & PERF_HW_EVENT_MASK);
	case PERF_TYPE_RAW:
		g_string_append_printf(name, "r%llx", attr->config);
		return true;
	case PERF_TYPE_BREAKPOINT:
		g_string_append_printf(name, "mem:%#llx:%s%s%s", attr->bp_addr,
				       attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
				       attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
				       attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
		return true;
	default:
		return false;
	}
}

char *generic_event_name(const struct perf_event_attr *attr)
{
	const bool has_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	g_autofree char *modifiers = g_strdup_printf(
		"%s%s%s%.*s", has_modes && !attr->exclude_kernel ? "k" : "",
		has_modes && !attr->exclude_user ? "u" : "",
		has_modes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp");
	GString *name = g_string_new(NULL);

	if (!append_event(name, attr))
		g_string_printf(name, "type%u/config=%#llx/%s", attr->type, attr->config,
				modifiers);
	else if (*modifiers)
		g_string_append_printf(name, ":%s", modifiers);
	return g_string_free(name, FALSE);
}

static void list_cache(GStrvBuilder *names, const char *spellings)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cache_endings); i++) {
		g_autofree char *name = g_strdup_printf("%.*s-%s", (int)strcspn(spellings, " "),
							spellings, cache_endings[i]);

		g_strv_builder_add(names, name);
	}
}

char **generic_events_list(enum perf_type_id type)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	if (type != PERF_TYPE_HW_CACHE)
		return g_strdupv((char **)(type == PERF_TYPE_HARDWARE ? hardware : software));
	for (const char *const *cache = caches; *cache; cache++)
		list_cache(names, *cache);
	return g_strv_builder_end(names);
}
