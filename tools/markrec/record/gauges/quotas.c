// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/cgroup.h"
#include "perfdata/marker.h"
#include "record/gauges/quotas.h"

#define INTERVAL_NS (10 * NSEC_PER_MSEC)

/* A process mostly changes its cgroup soon after its start, so the lookups grow rarer with its age. */
#define LOOKUP_AGE_DIVISOR 4
#define MAX_LOOKUP_INTERVAL_NS NSEC_PER_SEC
#define LOOKUPS_PER_UPDATE 8

/* A quota stops a thread by preempting it. So the second half is for preempted processes. */
#define MAX_PROCESSES 256
#define IDLE_NS (5 * NSEC_PER_SEC)

struct quota {
	int fd;
	uint64_t throttled_ns;
	uint64_t read_at; /* or 0 */
	GArray *pids; /* uint32_t */
};

struct process {
	uint32_t pid;
	char **cgroups; /* those above it that have a quota; NULL before the first lookup */
	uint64_t first_seen;
	uint64_t last_seen;
	uint64_t next_lookup;
};

struct quotas {
	struct cgroup_mount mount;
	rise_fn report;
	void *context;
	GHashTable *by_directory; /* struct quota */
	GHashTable *by_pid; /* struct process */
	GQueue processes; /* the same, in the order of their turns for a lookup */
	uint64_t now; /* of the last update */
	uint64_t next_update;
};

static void quota_free(void *data)
{
	struct quota *quota = data;

	if (quota->fd >= 0)
		close(quota->fd);
	g_array_unref(quota->pids);
	g_free(quota);
}

static void process_free(void *process)
{
	g_strfreev(((struct process *)process)->cgroups);
	g_free(process);
}

struct quotas *quotas_new(rise_fn report, void *context)
{
	const struct quotas quotas = { cgroup_mount_find(), report, context,
				       .now = clock_perf_now() };
	struct quotas *copy = quotas.mount.path ? g_memdup2(&quotas, sizeof(quotas)) : NULL;

	if (copy) {
		copy->by_directory =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, quota_free);
		copy->by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	}
	return copy;
}

void quotas_free(struct quotas *quotas)
{
	g_queue_clear(&quotas->processes);
	g_hash_table_unref(quotas->by_pid);
	g_hash_table_unref(quotas->by_directory);
	cgroup_mount_release(&quotas->mount);
	g_free(quotas);
}

void quotas_see_process(struct quotas *quotas, uint32_t pid, bool was_preempted)
{
	struct process *process = g_hash_table_lookup(quotas->by_pid, GUINT_TO_POINTER(pid));

	if (!process) {
		if (quotas->processes.length >=
			    (was_preempted ? MAX_PROCESSES : MAX_PROCESSES / 2) ||
		    !pid || pid > INT32_MAX)
			return;
		process = g_new(struct process, 1);
		*process = (struct process){ pid, .first_seen = quotas->now };
		g_hash_table_insert(quotas->by_pid, GUINT_TO_POINTER(pid), process);
		g_queue_push_tail(&quotas->processes, process);
	}
	process->last_seen = quotas->now;
}

static void join(struct quotas *quotas, const char *directory, uint32_t pid)
{
	struct quota *quota = g_hash_table_lookup(quotas->by_directory, directory);

	if (!quota) {
		quota = g_new(struct quota, 1);
		*quota = (struct quota){ cgroup_open_throttled(directory),
					 .pids = array_of(uint32_t) };
		if (cgroup_read_throttled(quota->fd, &quota->throttled_ns))
			quota->read_at = quotas->now;
		g_hash_table_insert(quotas->by_directory, g_strdup(directory), quota);
	}
	g_array_append_val(quota->pids, pid);
}

static void leave(struct quotas *quotas, const char *directory, uint32_t pid)
{
	const struct quota *quota = g_hash_table_lookup(quotas->by_directory, directory);
	unsigned int index = 0;

	while (*array_at(uint32_t, quota->pids, index) != pid)
		index++;
	if (!g_array_remove_index_fast(quota->pids, index)->len)
		g_hash_table_remove(quotas->by_directory, directory);
}

/* Returns false if the process has gone, or must make room. */
static bool look_up(struct quotas *quotas, struct process *process)
{
	const uint64_t now = quotas->now;
	const bool must_go = quotas->processes.length >= MAX_PROCESSES / 2 - 1 &&
			     now > process->last_seen + IDLE_NS;
	char **cgroups = must_go ? NULL : cgroup_quotas_of(&quotas->mount, (pid_t)process->pid);

	/* Joining first keeps the last reading of a quota that the process stays under. */
	for (char **cgroup = cgroups; cgroup && *cgroup; cgroup++)
		join(quotas, *cgroup, process->pid);
	for (char **cgroup = process->cgroups; cgroup && *cgroup; cgroup++)
		leave(quotas, *cgroup, process->pid);
	g_strfreev(process->cgroups);
	process->cgroups = cgroups;
	process->next_lookup =
		now + MIN((now - process->first_seen) / LOOKUP_AGE_DIVISOR, MAX_LOOKUP_INTERVAL_NS);
	return cgroups;
}

/* A process that has gone takes one failed open(), which does not count as a lookup. */
static void follow_processes(struct quotas *quotas)
{
	unsigned int lookups = 0;

	for (guint left = quotas->processes.length; left && lookups < LOOKUPS_PER_UPDATE; left--) {
		struct process *process = g_queue_pop_head(&quotas->processes);
		const bool is_due = process->next_lookup <= quotas->now;

		if (is_due && !look_up(quotas, process)) {
			g_hash_table_remove(quotas->by_pid, GUINT_TO_POINTER(process->pid));
			continue;
		}
		lookups += is_due;
		g_queue_push_tail(&quotas->processes, process);
	}
}

static void poll_quota(void *directory G_GNUC_UNUSED, void *value, void *context)
{
	const struct quotas *quotas = context;
	struct quota *quota = value;
	struct rise rise = { MARKER_GAUGE_THROTTLED, .since = quota->read_at };
	uint64_t total;

	if (!cgroup_read_throttled(quota->fd, &total))
		return;
	rise.ns = total - MIN(total, quota->throttled_ns);
	quota->throttled_ns = total;
	quota->read_at = quotas->now;
	for (unsigned int i = 0; rise.ns && rise.since && i < quota->pids->len; i++) {
		rise.pid = *array_at(uint32_t, quota->pids, i);
		quotas->report(quotas->context, &rise);
	}
}

uint64_t quotas_deadline(const struct quotas *quotas)
{
	return g_hash_table_size(quotas->by_directory) ? quotas->next_update : 0;
}

void quotas_update(struct quotas *quotas, uint64_t now, bool is_last)
{
	if (!is_last && now < quotas->next_update)
		return;

	quotas->now = now;
	quotas->next_update = now + INTERVAL_NS;
	g_hash_table_foreach(quotas->by_directory, poll_quota, quotas);
	follow_processes(quotas);
}
