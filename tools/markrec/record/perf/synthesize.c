// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "host/procfs.h"
#include "record/perf/mappings.h"
#include "record/perf/synthesize.h"

struct process {
	struct drain *drain;
	pid_t pid;
	bool wants_data;
	char *root; /* /proc/TID/root if the process is in another mount namespace, or NULL */
};

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH. Returns the path, or NULL. */
static const char *mapping_parse(char *line, struct mmap2_record *record)
{
	const char *permissions;
	char *at = line;

	record->body.start = strtoull(at, &at, 16);
	if (*at != '-')
		return NULL;
	record->body.size = strtoull(at + 1, &at, 16) - record->body.start;
	permissions = at + 1;
	if (strlen(at) < strlen(" rwxp "))
		return NULL;
	record->body.offset = strtoull(at + strlen(" rwxp "), &at, 16);
	at = strchrnul(at + !!*at, ' ');
	record->extra.inode = strtoull(at, &at, 10);

	record->extra.prot = (permissions[0] == 'r' ? PROT_READ : 0) |
			     (permissions[1] == 'w' ? PROT_WRITE : 0) |
			     (permissions[2] == 'x' ? PROT_EXEC : 0);
	record->extra.flags = permissions[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	at += strspn(at, " ");
	return *at ? at : "//anon";
}

static void write_mapping(const struct process *process, char *line)
{
	const uint32_t pid = (uint32_t)process->pid;
	struct mmap2_record head = {
		.header.misc = PERF_RECORD_MISC_USER,
		.body = { .pid = pid, .tid = pid },
	};
	const char *path = mapping_parse(line, &head);
	g_autoptr(GByteArray) bytes = NULL;
	struct mmap2_record *record;

	if (!(head.extra.prot & PROT_EXEC))
		head.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (!path || strlen(path) >= PATH_MAX ||
	    !(head.extra.prot & (process->wants_data ? PROT_READ | PROT_EXEC : PROT_EXEC)))
		return;

	bytes = g_byte_array_new();
	bytes_put(bytes, &head, sizeof(head));
	bytes_put_string(bytes, path, sizeof(uint64_t));
	record = (struct mmap2_record *)bytes->data;
	if (process->root)
		embed_build_id(record, process->root);
	else
		synthesize_build_id(process->drain->header, record);
	writer_add(process->drain->writer, PERF_RECORD_MMAP2, record->header.misc, &record->body,
		   bytes->len - sizeof(record->header),
		   &(struct record_trailer){ .pid = pid, .tid = pid });
}

/* Returns false if the thread shows no mappings, as a main thread that has exited does. */
static bool write_mappings(struct process process, pid_t tid)
{
	g_autofree char *maps = procfs_read(tid, "maps");
	g_autofree char *root =
		procfs_shares_namespace(tid, "mnt") ? NULL : g_strdup_printf("/proc/%d/root", tid);
	char *rest = maps, *line;

	if (!maps || !*maps)
		return false;

	process.root = root;
	while ((line = strsep(&rest, "\n")))
		write_mapping(&process, line);
	return true;
}

static void write_name(struct writer *writer, pid_t pid, pid_t tid)
{
	g_autofree char *comm = procfs_read(tid, "comm");

	if (!comm || !*comm)
		return;
	comm[strlen(comm) - 1] = '\0';
	writer_add_comm(writer, (uint32_t)pid, (uint32_t)tid, 0, comm);
}

void existing_describe(struct evlist *evlist, pid_t pid)
{
	const struct process process = { evlist->drain, pid, evlist->sideband->attr.mmap_data,
					 NULL };
	g_autoptr(GArray) tids = procfs_threads(pid);

	array_for_each(const pid_t, tid, tids)
		write_name(evlist->drain->writer, pid, *tid);
	array_for_each(const pid_t, tid, tids)
		if (write_mappings(process, *tid))
			break;
	evlist_drain(evlist);
}

void existing_describe_all(struct evlist *evlist)
{
	g_autoptr(GArray) pids = procfs_processes();

	array_for_each(const pid_t, pid, pids)
		existing_describe(evlist, *pid);
}
