// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "cmd/parse.h"
#include "cmd/record_target_options.h"
#include "host/sysfs.h"

/* Parses into a new array, so that an empty list is refused even after a valid one. */
static int add_ids(struct target_options *target, const char *text)
{
	g_autoptr(GArray) ids = NULL;

	if (option_ids(target->option, text, 1, INT32_MAX, &ids)) {
		suggest("-p \"$(pidof NAME)\" for a program that is running");
		return -EINVAL;
	}
	target->ids = g_array_append_vals(target->ids ?: array_of(pid_t), ids->data, ids->len);
	return 0;
}

static int parse_cpus(struct target_options *target, const char *text)
{
	g_autoptr(GString) list = g_string_new(text);
	g_autoptr(GArray) cpus = NULL;

	g_string_replace(list, ", ", ",", 0);
	cpus = number_list_parse(g_strstrip(list->str), MAX_CPU);
	if (!cpus)
		return fail(-EINVAL, "-C needs CPUs such as 0 or 0,2-3, not '%s'", text);

	target->cpus = g_array_append_vals(target->cpus ?: array_of(int), cpus->data, cpus->len);
	return 0;
}

/* perf wants the name once for each event. */
static int parse_cgroup(struct target_options *target, const char *text)
{
	g_auto(GStrv) names = g_strsplit(text, ",", 0);

	if (!*text)
		return fail(-EINVAL, "-G needs a cgroup's name");
	for (char **name = names; *name; name++) {
		if (!target->cgroup)
			target->cgroup = g_strdup(*name);
		if (strcmp(target->cgroup, *name) != 0) {
			note("-G takes one cgroup for all the events, not '%s' and '%s'",
			     target->cgroup, *name);
			suggest("a cgroup above both, or a recording for each");
			return -EINVAL;
		}
	}
	return 0;
}

static int choose_kind(struct target_options *target, enum target_kind kind, const char *option)
{
	const bool has_cgroup = target->cgroup || !strcmp(option, "-G");

	if (target->kind == TARGET_COMMAND || target->kind == kind) {
		target->kind = kind;
		target->option = option;
		return 0;
	}
	return fail(-EINVAL, "%s cannot be used with %s: %s", option, target->option,
		    has_cgroup ? "a cgroup's events exist only for each CPU, and not for a task" :
				 "a recording watches processes, threads or CPUs");
}

int record_target_parse(struct target_options *target, int letter, const char *text)
{
	switch (letter) {
	case 'p':
		return choose_kind(target, TARGET_PROCESSES, "-p") ?: add_ids(target, text);
	case 't':
		return choose_kind(target, TARGET_THREADS, "-t") ?: add_ids(target, text);
	case 'C':
		return choose_kind(target, TARGET_CPUS, "-C") ?: parse_cpus(target, text);
	case 'G':
		return choose_kind(target, TARGET_CPUS, "-G") ?: parse_cgroup(target, text);
	default:
		return choose_kind(target, TARGET_CPUS, "-a");
	}
}

int record_target_check(const struct record_options *options)
{
	const struct target_options *target = &options->target;

	if (target->kind == TARGET_CPUS && options->counters) {
		note("--count cannot be used with %s: counters at markers follow threads, not CPUs",
		     target->option);
		suggest("-p PID");
		return -EINVAL;
	}
	if (target->with_children && target->kind == TARGET_THREADS)
		return fail(-EINVAL, "--children cannot be used with -t: it adds processes to -p");
	if (target->kind != TARGET_COMMAND && options->wait_all)
		return fail(-EINVAL,
			    "--wait-all cannot be used with %s: it follows a launched command",
			    target->option);
	return 0;
}
