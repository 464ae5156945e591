// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/diagnostic.h"
#include "host/procfs.h"
#include "record/perf/synthesize.h"
#include "symbols/kallsyms.h"

struct process {
	struct writer *writer;
	struct mapped_files *files;
	pid_t pid;
	bool wants_data;
};

static void write_kernel_mapping(struct writer *writer, const char *name, uint64_t start,
				 uint64_t size, uint64_t offset)
{
	const struct mmap_body mapping = { UINT32_MAX, 0, start, size, offset };
	g_autoptr(GByteArray) body = g_byte_array_new();

	bytes_put(body, &mapping, sizeof(mapping));
	bytes_put_string(body, name, sizeof(uint64_t));
	writer_add(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, body->data, body->len,
		   &(struct record_trailer){});
}

void synthesize_kernel_mappings(struct writer *writer, struct header *header)
{
	const uint64_t start = kernel_symbol_address(KERNEL_REF_SYMBOL);
	g_autoptr(GArray) modules = kernel_modules();
	uint64_t end = UINT64_MAX;

	if (!start) {
		note("kernel samples will have no names: /proc/kallsyms hides its addresses");
		suggest("sudo sysctl kernel.kptr_restrict=0");
		return;
	}

	/* The true end comes late in kallsyms, and reading that far would delay the start. */
	array_for_each(const struct kernel_module, module, modules)
		if (module->start > start)
			end = MIN(end, module->start);

	write_kernel_mapping(writer, KERNEL_DSO KERNEL_REF_SYMBOL, start, end - start, start);
	array_for_each(const struct kernel_module, module, modules) {
		const struct build_id id = kernel_module_build_id(module);

		header_add_build_id(header, module->name, &id);
		write_kernel_mapping(writer, module->name, module->start, module->size, 0);
	}
}

void synthesize_origin(struct header *header)
{
	const struct build_id id = kernel_build_id();

	header->origin = origin_here();
	header_add_build_id(header, KERNEL_DSO, &id);
}

bool synthesize_kernel(struct writer *writer, struct header *header)
{
	bool samples_kernel = false;

	pointers_for_each(const struct event, event, header->events)
		samples_kernel |= !event->attr.exclude_kernel;
	if (samples_kernel)
		synthesize_kernel_mappings(writer, header);
	return samples_kernel;
}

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
	record->extra.major = (uint32_t)strtoul(at, &at, 16);
	record->extra.minor = (uint32_t)strtoul(at + !!*at, &at, 16);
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
	mapped_files_see_mapping(process->files, record, 0);
	writer_add(process->writer, PERF_RECORD_MMAP2, record->header.misc, &record->body,
		   bytes->len - sizeof(record->header),
		   &(struct record_trailer){ .pid = pid, .tid = pid });
}

/* Returns false if the thread shows no mappings, as a main thread that has exited does. */
static bool write_mappings(const struct process *process, pid_t tid)
{
	g_autofree char *maps = procfs_read(tid, "maps");
	char *rest = maps, *line;

	if (!maps || !*maps)
		return false;

	while ((line = strsep(&rest, "\n")))
		write_mapping(process, line);
	return true;
}

void synthesize_name(struct writer *writer, uint32_t pid, uint32_t tid, uint64_t time)
{
	g_autofree char *comm = procfs_read((pid_t)tid, "comm");

	if (!comm || !*comm)
		return;
	comm[strlen(comm) - 1] = '\0';
	writer_add_comm(writer, pid, tid, time, comm);
}

void synthesize_process(struct writer *writer, struct mapped_files *files, pid_t pid,
			bool wants_data)
{
	const struct process process = { writer, files, pid, wants_data };
	g_autoptr(GArray) tids = procfs_threads(pid);

	array_for_each(const pid_t, tid, tids)
		synthesize_name(writer, (uint32_t)pid, (uint32_t)*tid, 0);
	array_for_each(const pid_t, tid, tids)
		if (write_mappings(&process, *tid))
			break;
}
