// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "host/procfs.h"

char *procfs_read(pid_t tid, const char *file)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, file);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

/* Returns a field of the task's status for g_free(), or NULL. */
static char *procfs_status(pid_t tid, const char *field)
{
	g_autofree char *status = procfs_read(tid, "status");
	g_autofree char *label = g_strdup_printf("\n%s:\t", field);
	const char *value = status ? strstr(status, label) : NULL;

	if (!value)
		return NULL;
	value += strlen(label);
	return g_strndup(value, strcspn(value, "\n"));
}

int64_t procfs_status_number(pid_t tid, const char *field, unsigned int index)
{
	g_autofree char *text = procfs_status(tid, field);
	char *at = text;
	int64_t number = -1;

	for (unsigned int i = 0; text && i <= index; i++) {
		const char *start = at;

		number = strtoll(start, &at, 10);
		if (at == start)
			return -1;
	}
	return number;
}

pid_t procfs_parent_of(pid_t tid)
{
	const int64_t parent = procfs_status_number(tid, "PPid", 0);

	return (pid_t)MAX(parent, 0);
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

static void list_free(void *list)
{
	g_slist_free(list);
}

/* Not from task/TID/children, which a kernel may lack, and which skips entries as others exit. */
static GHashTable *children_by_parent(void)
{
	GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, list_free);
	g_autoptr(GArray) all = procfs_processes();

	array_for_each(const pid_t, pid, all) {
		void *parent = GINT_TO_POINTER(procfs_parent_of(*pid)), *others;

		g_hash_table_steal_extended(families, parent, NULL, &others);
		g_hash_table_insert(families, parent,
				    g_slist_prepend(others, GINT_TO_POINTER(*pid)));
	}
	return families;
}

GArray *procfs_descendants(const GArray *pids)
{
	g_autoptr(GHashTable) families = children_by_parent(), seen = g_hash_table_new(NULL, NULL);
	GArray *found = g_array_append_vals(array_of(pid_t), pids->data, pids->len);

	g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
	array_for_each(const pid_t, pid, pids)
		g_hash_table_add(seen, GINT_TO_POINTER(*pid));
	for (unsigned int i = 0; i < found->len; i++) {
		const GSList *child =
			g_hash_table_lookup(families, GINT_TO_POINTER(*array_at(pid_t, found, i)));

		for (; child; child = child->next)
			if (g_hash_table_add(seen, child->data))
				g_array_append_vals(found, &(pid_t){ GPOINTER_TO_INT(child->data) },
						    1);
	}
	return pids->len ? g_array_remove_range(found, 0, pids->len) : found;
}

/* NSpid lists the thread's id in each pid namespace, from markrec's to the innermost. */
pid_t procfs_inner_id(pid_t tid)
{
	g_autofree char *ids = procfs_status(tid, "NSpid");
	const char *last = ids ? strrchr(ids, '\t') : NULL;

	if (!ids)
		return procfs_process_of(tid) ? tid : 0;
	return (pid_t)strtol(last ? last : ids, NULL, 10);
}

pid_t procfs_find_thread(pid_t pid, pid_t own_tid)
{
	g_autoptr(GArray) tids = NULL;

	if (procfs_process_of(own_tid) == pid && procfs_inner_id(own_tid) == own_tid)
		return own_tid;

	tids = procfs_threads(pid);
	array_for_each(const pid_t, tid, tids)
		if (procfs_inner_id(*tid) == own_tid)
			return *tid;
	return 0;
}

bool procfs_shares_namespace(pid_t tid, const char *kind)
{
	g_autofree char *their_path = g_strdup_printf("/proc/%d/ns/%s", tid, kind);
	g_autofree char *our_path = g_strconcat("/proc/self/ns/", kind, NULL);
	struct stat theirs, ours;

	/* A kernel without that kind has no such file. */
	return stat(our_path, &ours) ||
	       (!stat(their_path, &theirs) && theirs.st_ino == ours.st_ino);
}

bool procfs_has_global_pids(void)
{
	const ino_t initial = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
	struct stat ours;

	/* A kernel without pid namespaces has no such file. */
	if (stat("/proc/self/ns/pid", &ours))
		return !stat("/proc/self/ns", &ours);
	return ours.st_ino == initial;
}

bool procfs_is_as_capable(pid_t tid)
{
	g_autofree char *theirs = procfs_status(tid, "CapEff");
	g_autofree char *ours = procfs_status(getpid(), "CapEff");

	return theirs && ours && procfs_shares_namespace(tid, "user") &&
	       !(g_ascii_strtoull(ours, NULL, 16) & ~g_ascii_strtoull(theirs, NULL, 16));
}

bool procfs_has_memory(pid_t tid)
{
	return procfs_status_number(tid, "VmSize", 0) > 0;
}

/* prlimit() would take CAP_SYS_RESOURCE for another user's process. */
uint64_t procfs_limit(pid_t tid, const char *name)
{
	g_autofree char *limits = procfs_read(tid, "limits");
	const char *line = limits ? strstr(limits, name) : NULL;
	uint64_t limit;
	char *end;

	if (!line)
		return UINT64_MAX;
	limit = strtoull(line + strlen(name), &end, 10);
	return end == line + strlen(name) ? UINT64_MAX : limit;
}

/* The last field counts the thread's time slices. */
bool procfs_has_never_run(pid_t tid)
{
	g_autofree char *times = procfs_read(tid, "schedstat");

	return times && g_str_has_suffix(times, " 0\n");
}

uint64_t procfs_child_pending_signals(pid_t pid)
{
	const bool is_child = procfs_parent_of(pid) == getpid();
	g_autofree char *pending = procfs_status(pid, "ShdPnd");

	return is_child && pending ? g_ascii_strtoull(pending, NULL, 16) : 0;
}
