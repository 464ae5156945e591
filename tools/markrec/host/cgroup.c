// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/cgroup.h"
#include "host/procfs.h"

static bool lists_cpu(const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", 0);

	return g_strv_contains((const char *const *)names, "cpu");
}

/* A line is "ID PARENT DEVICE ROOT PATH ... - TYPE SOURCE OPTIONS". v1 takes a controller from v2. */
struct cgroup_mount cgroup_mount_find(void)
{
	g_autofree char *text = procfs_read(getpid(), "mountinfo");
	struct cgroup_mount mount = {};

	for (char *rest = text, *line; !mount.is_v1 && (line = strsep(&rest, "\n"));) {
		const char *type = strstr(line, " - cgroup");
		g_auto(GStrv) head = type ? g_strsplit(line, " ", 6) : NULL;
		g_auto(GStrv) tail = type ? g_strsplit(type + strlen(" - "), " ", 3) : NULL;
		bool is_v1;

		if (!type || g_strv_length(head) < 6 || g_strv_length(tail) < 3)
			continue;
		is_v1 = !strcmp(tail[0], "cgroup");
		if (is_v1 ? !lists_cpu(tail[2]) : mount.path != NULL)
			continue;
		cgroup_mount_release(&mount);
		mount = (struct cgroup_mount){ g_strcompress(head[4]), g_strcompress(head[3]),
					       is_v1 };
	}
	return mount;
}

void cgroup_mount_release(struct cgroup_mount *mount)
{
	g_free(mount->path);
	g_free(mount->root);
}

/* Returns the cgroup's path below the mount for g_free(), or NULL. A line is "ID:CONTROLLERS:PATH". */
static char *path_below(const struct cgroup_mount *mount, char *lines)
{
	const size_t root_len = strcmp(mount->root, "/") != 0 ? strlen(mount->root) : 0;

	for (char *line; (line = strsep(&lines, "\n"));) {
		g_auto(GStrv) fields = g_strsplit(line, ":", 3);
		const char *below;

		if (g_strv_length(fields) < 3 ||
		    (mount->is_v1 ? !lists_cpu(fields[1]) : *fields[1]))
			continue;
		if (strncmp(fields[2], mount->root, root_len) != 0)
			return NULL;
		/* A cgroup outside markrec's cgroup namespace starts with "/..". */
		below = fields[2] + root_len;
		if ((*below && *below != '/') || g_str_has_prefix(below, "/.."))
			return NULL;
		return g_strdup(strcmp(below, "/") != 0 ? below : "");
	}
	return NULL;
}

/* Without a quota, the file starts with "max" or "-1". */
static bool has_quota(const struct cgroup_mount *mount, const char *directory)
{
	g_autofree char *path =
		g_build_filename(directory, mount->is_v1 ? "cpu.cfs_quota_us" : "cpu.max", NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text);
}

char **cgroup_quotas_of(const struct cgroup_mount *mount, pid_t pid)
{
	g_autofree char *lines = procfs_read(pid, "cgroup");
	g_autofree char *below = lines ? path_below(mount, lines) : NULL;
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();

	for (char *end = below ? strchr(below, '\0') : NULL; end; end = strrchr(below, '/')) {
		g_autofree char *directory = NULL;

		*end = '\0';
		directory = g_strconcat(mount->path, below, NULL);
		if (has_quota(mount, directory))
			g_strv_builder_add(found, directory);
	}
	return lines ? g_strv_builder_end(found) : NULL;
}

int cgroup_open_throttled(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, "cpu.stat", NULL);

	return open(path, O_RDONLY | O_CLOEXEC);
}

bool cgroup_read_throttled(int fd, uint64_t *ns)
{
	char text[1024];
	const ssize_t size = pread(fd, text, sizeof(text) - 1, 0);
	const char *v1, *v2;

	text[MAX(size, 0)] = '\0';
	v1 = strstr(text, "\nthrottled_time ");
	v2 = strstr(text, "\nthrottled_usec ");
	if (v1 || v2)
		*ns = g_ascii_strtoull(strchr(v1 ?: v2, ' '), NULL, 10) * (v1 ? 1 : NSEC_PER_USEC);
	return v1 || v2;
}
