/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In: /sys, /proc, tracefs and the answers of perf_event_open(). host/ changes none of them.
 * Out: facts about this machine: CPUs, PMUs, limits, tasks, tracepoints and the module.
 * Called by: events/, symbols/, record/, doctor/ and the parser of record's options.
 *
 * This header covers /sys and /proc/sys. As in perf, $SYSFS_PATH replaces /sys.
 */
#ifndef MARKREC_HOST_SYSFS_H
#define MARKREC_HOST_SYSFS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_CPU 65535
#define CPUS_ONLINE "devices/system/cpu/online"
#define PMUS "bus/event_source/devices"

/* Returns a file's text without the white space around it, for g_free(), or NULL. */
char *sysfs_read(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* Returns the whole path, for g_free(). */
char *sysfs_path(const char *below);

/* Returns 0 if this user can read the path, or a negative errno. */
int sysfs_access(const char *below);

/* Returns the names in a directory, sorted, for g_strfreev(). */
char **sysfs_names(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* The same joined by commas, for g_free(). */
char *sysfs_list(const char *dir);

/* Gives the attr.type of a PMU, or returns false if there is no such PMU. */
bool sysfs_pmu_type(const char *pmu, uint32_t *type);

/* Returns the numbers in a list such as "0-3,8" as an array of int, or NULL if malformed. */
GArray *number_list_parse(const char *list, unsigned int max);
bool number_list_has(const GArray *numbers, int number);

/* Returns an array of int, or NULL after a diagnostic. */
GArray *cpus_online(void);

/* These read /proc/sys/PATH and /proc/sys/kernel/NAME. */
long sysctl_read(const char *path, long fallback);
long sysctl_kernel(const char *name, long fallback);

#endif
