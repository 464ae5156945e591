/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU quotas of cgroups, in v1 and v2. */
#ifndef MARKREC_HOST_CGROUP_H
#define MARKREC_HOST_CGROUP_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where the hierarchy with the cpu controller is mounted. */
struct cgroup_mount {
	char *path; /* NULL if it is not mounted */
	char *root; /* the cgroup at that path, as /proc/PID/cgroup names it */
	bool is_v1;
};

struct cgroup_mount cgroup_mount_find(void);
void cgroup_mount_release(struct cgroup_mount *mount);

/*
 * Returns the directories of the task's cgroup and its ancestors that have a quota, for
 * g_strfreev(). Returns NULL if the task has gone.
 */
char **cgroup_quotas_of(const struct cgroup_mount *mount, pid_t pid);

/* Returns a descriptor for cgroup_read_throttled(), or -1. */
int cgroup_open_throttled(const char *directory);

/* Gives the time for which the quota has stopped the cgroup, summed over the CPUs. */
bool cgroup_read_throttled(int fd, uint64_t *ns);

#endif
