/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel says about CPUs, PMUs and limits. As in perf, $SYSFS_PATH replaces /sys. */
#ifndef MARKREC_HOST_SYSFS_H
#define MARKREC_HOST_SYSFS_H

#include <glib.h>
#include <stdbool.h>

#define MAX_CPU 65535
#define CPUS_ONLINE "devices/system/cpu/online"

/* Returns a file's text without the white space around it, for g_free(), or NULL. */
char *sysfs_read(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* Returns 0 if this user can read it, or a negative errno. */
int sysfs_access(const char *below);

/* Returns the names in a folder, sorted, for g_strfreev(). */
char **sysfs_names(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* The same joined by commas, for g_free(). */
char *sysfs_list(const char *fmt, ...) G_GNUC_PRINTF(1, 2);

/* Returns the numbers in a list such as "0-3,8" as an array of int, or NULL if it is not one. */
GArray *number_list_parse(const char *list, unsigned int max);
bool number_list_has(const GArray *numbers, int number);

/* Returns an array of int, or NULL after a diagnostic. */
GArray *cpus_online(void);

/* They read /proc/sys/PATH and /proc/sys/kernel/NAME. */
long sysctl_read(const char *path, long fallback);
long sysctl_kernel(const char *name, long fallback);

#endif
