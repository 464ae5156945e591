// SPDX-License-Identifier: GPL-2.0
#include "host/procfs.h"
#include "record/shm/missing.h"

void missing_learn_name(struct process *process)
{
	g_autofree char *comm = process->comm[0] ? NULL : procfs_read(process->pid, "comm");

	if (comm)
		g_strlcpy(process->comm, g_strchomp(comm), sizeof(process->comm));
}

void missing_add(struct header *header, struct process *process, const char *remedy,
		 const char *fmt, ...)
{
	g_autofree char *reason = NULL;
	va_list args;

	if (process->is_named)
		return;

	process->is_named = true;
	missing_learn_name(process);
	va_start(args, fmt);
	reason = g_strdup_vprintf(fmt, args);
	va_end(args);
	header_add_missing(header, (uint32_t)process->pid, process->comm, reason, remedy);
}
