// SPDX-License-Identifier: GPL-2.0
#include "host/procfs.h"
#include "record/shm/missing.h"

void missing_add(struct header *header, struct process *process, const char *remedy,
		 const char *fmt, ...)
{
	g_autofree char *comm = NULL, *reason = NULL;
	va_list args;

	if (process->is_named)
		return;

	process->is_named = true;
	comm = process->comm[0] ? NULL : procfs_read(process->pid, "comm");
	va_start(args, fmt);
	reason = g_strdup_vprintf(fmt, args);
	va_end(args);
	header_add_missing(header, (uint32_t)process->pid, comm ? g_strchomp(comm) : process->comm,
			   reason, remedy);
}
