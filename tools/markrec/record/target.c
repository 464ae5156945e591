// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/hybrid.h"
#include "host/procfs.h"
#include "host/sysfs.h"
#include "record/target.h"

#define CGROUPS "/sys/fs/cgroup"

static int check_cpus(const struct target *target)
{
	array_for_each(const int, cpu, target->options->cpus) {
		g_autofree char *online = NULL;

		if (number_list_has(target->online, *cpu))
			continue;
		online = sysfs_read(CPUS_ONLINE);
		note("cannot use -C: CPU %d is offline, or does not exist", *cpu);
		suggest("CPUs among %s", online ? online : "those online");
		return -ENODEV;
	}
	return 0;
}

static int check_task(const struct target *target, pid_t id)
{
	const pid_t process = procfs_process_of(id);

	if (!process)
		return fail(-ESRCH, "cannot use %s: there is no %s %d", target->options->option,
			    target->kind == TARGET_THREADS ? "thread" : "process", id);
	if (target->kind == TARGET_PROCESSES && process != id) {
		note("cannot use -p: %d is a thread of process %d", id, process);
		suggest("-p %d, or -t %d", process, id);
		return -EINVAL;
	}
	return 0;
}

static int open_if_cgroup(const char *root, const char *name)
{
	g_autofree char *path = g_build_filename(root, name, NULL);
	const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (fd < 0 || (!fstatfs(fd, &system) && (system.f_type == CGROUP2_SUPER_MAGIC ||
						 system.f_type == CGROUP_SUPER_MAGIC)))
		return fd;
	close(fd);
	return -1;
}

static int open_cgroup(struct target *target, const char *name)
{
	/* cgroup v1 has the controller if it is mounted. The last root is for an absolute path. */
	static const char *const roots[] = { CGROUPS "/perf_event", CGROUPS, CGROUPS "/unified",
					     "/" };

	for (size_t i = 0; i < G_N_ELEMENTS(roots) && target->cgroup_fd < 0; i++)
		target->cgroup_fd = open_if_cgroup(roots[i], name);
	if (target->cgroup_fd >= 0)
		return 0;

	note("cannot use -G: there is no cgroup '%s' that this user can read", name);
	suggest("a directory below " CGROUPS ", as /proc/PID/cgroup shows it");
	return -ENOENT;
}

/* Tries a dummy, since the same errors from one of the user's events would blame that event. */
static int check_cpu_wide(const struct target *target)
{
	const struct perf_event_attr attr = perf_dummy_attr();
	const long paranoid = sysctl_kernel("perf_event_paranoid", 2);
	const int err =
		perf_open_try(attr, target_scope(target), *array_at(int, target->online, 0));

	if (!err)
		return 0;

	if (err == -EACCES && paranoid > 0) {
		note("cannot use %s: perf_event_paranoid is %ld, which forbids watching whole CPUs",
		     target->options->option, paranoid);
		suggest("sudo markrec, or sudo sysctl kernel.perf_event_paranoid=0");
	} else if (target->cgroup_fd >= 0 && (err == -ENOENT || err == -EBADF || err == -EINVAL)) {
		note("cannot use -G: the cgroup '%s' has no perf_event controller",
		     target->options->cgroup);
		suggest("a cgroup in the hierarchy that /proc/cgroups gives for perf_event");
	} else {
		perf_open_explain(err, "perf events", &attr);
	}
	return err;
}

int target_open(struct target *target, const struct target_options *options)
{
	int err = 0;

	*target = (struct target){
		.options = options,
		.kind = options->kind,
		.online = cpus_online(),
		.core_pmus = hybrid_load_pmus(),
		.cgroup_fd = -1,
	};
	if (!target->online)
		return -ENOENT;

	for (unsigned int i = 0; options->ids && i < options->ids->len && !err; i++)
		err = check_task(target, *array_at(pid_t, options->ids, i));
	if (!err && options->cpus)
		err = check_cpus(target);
	if (!err && options->cgroup)
		err = open_cgroup(target, options->cgroup);
	return err || target->kind != TARGET_CPUS ? err : check_cpu_wide(target);
}

void target_close(struct target *target)
{
	if (target->cgroup_fd >= 0)
		close(target->cgroup_fd);
	g_clear_pointer(&target->online, g_array_unref);
	g_clear_pointer(&target->core_pmus, g_array_unref);
}

struct scope target_scope(const struct target *target)
{
	if (target->cgroup_fd >= 0)
		return (struct scope){ target->cgroup_fd, PERF_FLAG_PID_CGROUP };
	return target->kind == TARGET_CPUS ? SCOPE_ALL_TASKS : SCOPE_SELF;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy, which PATH_MAX bounds. */
static void add_cgroup_members(const char *directory, GArray *pids)
{
	g_autofree char *list = g_build_filename(directory, "cgroup.procs", NULL), *text = NULL;
	g_autoptr(GDir) below = NULL;
	const char *name;

	if (!g_file_get_contents(list, &text, NULL, NULL))
		return;
	/* A process of another pid namespace is listed as 0. */
	for (char *at = text; g_ascii_isdigit(*at); at += !!*at) {
		const pid_t pid = (pid_t)strtol(at, &at, 10);

		if (pid)
			g_array_append_val(pids, pid);
	}
	below = g_dir_open(directory, 0, NULL);
	while (below && (name = g_dir_read_name(below))) {
		g_autofree char *child = g_build_filename(directory, name, NULL);

		add_cgroup_members(child, pids);
	}
}

GArray *target_processes(const struct target *target)
{
	g_autofree char *cgroup = g_strdup_printf("/proc/self/fd/%d", target->cgroup_fd);
	g_autoptr(GArray) descendants = NULL;
	GArray *pids;

	if (target->kind == TARGET_CPUS && target->cgroup_fd < 0)
		return procfs_processes();
	pids = array_of(pid_t);
	if (target->kind == TARGET_CPUS) {
		add_cgroup_members(cgroup, pids);
		return pids;
	}
	array_for_each(const pid_t, id, target->options->ids) {
		const pid_t pid = procfs_process_of(*id);

		if (pid)
			g_array_append_val(pids, pid);
	}
	if (!target->options->with_children)
		return pids;
	descendants = procfs_descendants(pids);
	return g_array_append_vals(pids, descendants->data, descendants->len);
}

bool target_is_whole_machine(const struct target *target)
{
	return target->kind == TARGET_CPUS && !target->options->cpus && target->cgroup_fd < 0;
}

bool target_has_cpu(const struct target *target, int cpu)
{
	return !target->options->cpus || number_list_has(target->options->cpus, cpu);
}

void target_note_new_cpus(const struct target *target)
{
	g_autoptr(GArray) now = cpus_online();

	for (unsigned int i = 0; now && i < now->len; i++) {
		const int cpu = *array_at(int, now, i);

		if (target_has_cpu(target, cpu) && !number_list_has(target->online, cpu))
			note("CPU %d came online during the recording, which has nothing from it",
			     cpu);
	}
}
