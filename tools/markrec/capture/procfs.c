// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "capture/procfs.h"

char *procfs_read(pid_t tid, const char *file)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, file);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

char *procfs_status(pid_t tid, const char *field)
{
	g_autofree char *status = procfs_read(tid, "status");
	g_autofree char *label = g_strdup_printf("\n%s:\t", field);
	const char *value = status ? strstr(status, label) : NULL;

	if (!value)
		return NULL;
	value += strlen(label);
	return g_strndup(value, strcspn(value, "\n"));
}

pid_t procfs_process_of(pid_t tid)
{
	g_autofree char *pid = procfs_status(tid, "Tgid");

	return pid ? (pid_t)strtol(pid, NULL, 10) : 0;
}

static GArray *numbered_entries(const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	GArray *ids = array_of(pid_t);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		const pid_t id = (pid_t)strtol(name, NULL, 10);

		if (id > 0)
			g_array_append_val(ids, id);
	}
	return ids;
}

GArray *procfs_processes(void)
{
	return numbered_entries("/proc");
}

GArray *procfs_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

	return numbered_entries(path);
}

/* The last field counts its turns on a CPU. */
bool procfs_is_newborn(pid_t tid)
{
	g_autofree char *times = procfs_read(tid, "schedstat");

	return times && g_str_has_suffix(times, " 0\n");
}
