// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/sysfs.h"

char *sysfs_path(const char *below)
{
	const char *root = getenv("SYSFS_PATH");

	return g_build_filename(root ? root : "/sys", below, NULL);
}

static G_GNUC_PRINTF(1, 0) char *path_printf(const char *fmt, va_list args)
{
	g_autofree char *below = g_strdup_vprintf(fmt, args);

	return sysfs_path(below);
}

int sysfs_access(const char *below)
{
	g_autofree char *path = sysfs_path(below);

	return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) ? -errno : 0;
}

static char *read_text(const char *path)
{
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *sysfs_read(const char *fmt, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, fmt);
	path = path_printf(fmt, args);
	va_end(args);
	return read_text(path);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

char **sysfs_names(const char *fmt, ...)
{
	GPtrArray *names = g_ptr_array_new();
	g_autofree char *path = NULL;
	g_autoptr(GDir) dir = NULL;
	const char *name;
	va_list args;

	va_start(args, fmt);
	path = path_printf(fmt, args);
	va_end(args);

	dir = g_dir_open(path, 0, NULL);
	while (dir && (name = g_dir_read_name(dir)))
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, FALSE);
}

char *sysfs_list(const char *dir)
{
	g_auto(GStrv) names = sysfs_names("%s", dir);

	return g_strjoinv(", ", names);
}

bool sysfs_pmu_type(const char *pmu, uint32_t *type)
{
	g_autofree char *text = sysfs_read(PMUS "/%s/type", pmu);

	if (text)
		*type = (uint32_t)strtoul(text, NULL, 10);
	return text;
}

GArray *number_list_parse(const char *list, unsigned int max)
{
	g_autoptr(GArray) numbers = array_of(int);
	g_auto(GStrv) ranges = g_strsplit(list, ",", 0);

	for (char **range = ranges; *range; range++) {
		g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
		guint64 first, last;

		if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, 0, max, &first, NULL) ||
		    !g_ascii_string_to_unsigned(ends[!!ends[1]], 10, first, max, &last, NULL))
			return NULL;
		for (int number = (int)first; number <= (int)last; number++)
			g_array_append_val(numbers, number);
	}
	return numbers->len ? g_steal_pointer(&numbers) : NULL;
}

bool number_list_has(const GArray *numbers, int number)
{
	array_for_each(const int, listed, numbers)
		if (*listed == number)
			return true;
	return false;
}

GArray *cpus_online(void)
{
	g_autofree char *list = sysfs_read(CPUS_ONLINE);
	GArray *cpus = list ? number_list_parse(list, MAX_CPU) : NULL;

	if (!cpus) {
		note("cannot list the CPUs: /sys/devices/system/cpu/online is unreadable");
		suggest("sudo mount -t sysfs none /sys");
	}
	return cpus;
}

long sysctl_read(const char *path, long fallback)
{
	g_autofree char *whole = g_strconcat("/proc/sys/", path, NULL);
	g_autofree char *text = read_text(whole);

	return text ? strtol(text, NULL, 10) : fallback;
}

long sysctl_kernel(const char *name, long fallback)
{
	g_autofree char *path = g_strconcat("kernel/", name, NULL);

	return sysctl_read(path, fallback);
}
