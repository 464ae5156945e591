// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/sysfs.h"
#include "host/tracefs.h"

#define EVENTS "kernel/tracing/events"
#define EVENTS_IN_DEBUGFS "kernel/debug/tracing/events"

static const char *events_dir(void)
{
	return !sysfs_access(EVENTS) || sysfs_access(EVENTS_IN_DEBUGFS) ? EVENTS :
									  EVENTS_IN_DEBUGFS;
}

bool tracefs_is_readable(void)
{
	return !sysfs_access(events_dir());
}

char *tracefs_path(const char *name)
{
	g_autofree char *top = g_path_get_dirname(events_dir());
	g_autofree char *below = g_build_filename(top, name, NULL);

	return sysfs_path(below);
}

int tracefs_explain(const char *failure)
{
	const int err = sysfs_access(EVENTS);

	if (err == -EACCES) {
		note("%s: this user may not read tracepoints in /sys/kernel/tracing", failure);
		suggest("sudo markrec");
	} else {
		note("%s: tracepoints and uprobes need tracefs, which is not mounted", failure);
		suggest("sudo mount -t tracefs none /sys/kernel/tracing");
	}
	return -ENOENT;
}

static void add_matches(GStrvBuilder *found, const char *system, const char *glob)
{
	g_auto(GStrv) names = sysfs_names("%s/%s", events_dir(), system);

	for (char **name = names; *name; name++) {
		g_autofree char *id = g_strjoin("/", events_dir(), system, *name, "id", NULL);
		g_autofree char *tracepoint = g_strjoin(":", system, *name, NULL);

		/* The directory also has files such as "enable", which are not tracepoints. */
		if (!fnmatch(glob, *name, FNM_CASEFOLD) && !sysfs_access(id))
			g_strv_builder_add(found, tracepoint);
	}
}

char **tracefs_match(const char *systems, const char *names)
{
	g_auto(GStrv) all = sysfs_names("%s", events_dir());
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();

	for (char **system = all; *system; system++)
		if (!fnmatch(systems, *system, FNM_CASEFOLD))
			add_matches(found, *system, names);
	return g_strv_builder_end(found);
}

char *tracefs_format(const char *tracepoint, uint64_t *id)
{
	g_autofree char *dir = g_strdelimit(g_strdup(tracepoint), ":", '/');
	g_autofree char *number = sysfs_read("%s/%s/id", events_dir(), dir);
	g_autofree char *format = sysfs_read("%s/%s/format", events_dir(), dir);

	if (!number || !format)
		return NULL;
	*id = g_ascii_strtoull(number, NULL, 10);
	return g_strconcat(format, "\n", NULL);
}
