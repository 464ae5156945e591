// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "perfdata/outfile.h"

/* A stamp has hundredths of a second. */
#define STAMP_STEP_US 10000

static int refuse(int err, const char *path, const char *why)
{
	note("cannot write %s: %s", path, why);
	suggest("-o FILE, naming a file in a directory that you can write to");
	return err;
}

static int refuse_errno(const char *path)
{
	const int err = errno;

	return refuse(-err, path, strerror(err));
}

static int open_device(struct outfile *file, const char *path, bool readable)
{
	if (readable) {
		path = g_get_tmp_dir();
		file->fd = open(path, O_RDWR | O_TMPFILE | O_CLOEXEC, OUTFILE_MODE);
	} else {
		file->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	}
	return file->fd < 0 ? refuse_errno(path) : 0;
}

/* The earlier file does not become PATH.old yet: a failed start must preserve PATH.old too. */
static int set_earlier_aside(struct outfile *file)
{
	g_autofree char *old = g_strconcat(file->path, ".old", NULL);
	g_autofree char *aside = g_strconcat(file->path, ".XXXXXX", NULL);
	int fd, err;

	if (g_file_test(old, G_FILE_TEST_IS_DIR))
		return refuse(-EISDIR, old, "it is a directory");

	fd = mkostemp(aside, O_CLOEXEC);
	if (fd < 0)
		return refuse_errno(file->path);
	close(fd);

	if (rename(file->path, aside)) {
		err = refuse_errno(file->path);
		unlink(aside);
		return err;
	}
	file->earlier = g_steal_pointer(&aside);
	return 0;
}

int outfile_create(struct outfile *file, const char *path, bool readable)
{
	struct stat st;
	const bool exists = !stat(path, &st);
	int err;

	*file = (struct outfile){ .fd = -1 };
	if (!strcmp(path, OUTFILE_PIPE))
		return refuse(-ESPIPE, "to standard output", "this needs a file");
	if (exists && (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode)))
		return refuse(-ESPIPE, path,
			      "it is a pipe; a recording goes to one with -o - >PIPE");
	if (exists && S_ISCHR(st.st_mode))
		return open_device(file, path, readable);
	if (exists && !S_ISREG(st.st_mode))
		return refuse(-EISDIR, path, "it is not a regular file");

	file->path = exists ? realpath(path, NULL) : g_strdup(path);
	if (!file->path)
		return refuse_errno(path);

	err = exists ? set_earlier_aside(file) : 0;
	if (err)
		return err;

	file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OUTFILE_MODE);
	if (file->fd < 0)
		return refuse_errno(path);
	return 0;
}

static void move_earlier(struct outfile *file, const char *to)
{
	if (rename(file->earlier, to))
		note("the earlier recording is now %s, since it cannot be renamed to %s: %m",
		     file->earlier, to);
}

void outfile_commit(struct outfile *file)
{
	g_autofree char *old = NULL;
	struct stat st;

	file->committed = true;
	if (!file->earlier)
		return;

	/* An empty file, such as mktemp makes, must not overwrite a real PATH.old. */
	if (!stat(file->earlier, &st) && !st.st_size) {
		unlink(file->earlier);
		return;
	}
	old = g_strconcat(file->path, ".old", NULL);
	move_earlier(file, old);
}

char *outfile_stamped_path(const char *path, int64_t *last_us)
{
	*last_us = MAX(*last_us + STAMP_STEP_US, g_get_real_time());
	for (;; *last_us += STAMP_STEP_US) {
		g_autoptr(GDateTime) time =
			g_date_time_new_from_unix_local(*last_us / G_USEC_PER_SEC);
		g_autofree char *seconds = g_date_time_format(time, "%Y%m%d%H%M%S");
		g_autofree char *stamped =
			g_strdup_printf("%s.%s%02d", path, seconds,
					(int)(*last_us % G_USEC_PER_SEC / STAMP_STEP_US));

		if (!g_file_test(stamped, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&stamped);
	}
}

int outfile_rotate(struct outfile *file, const char *to)
{
	const int fd = file->fd;

	file->fd = -1;
	if (close(fd) || rename(file->path, to))
		return fail(-errno, "cannot finish %s: %m", to);
	file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OUTFILE_MODE);
	return file->fd < 0 ? refuse_errno(file->path) : 0;
}

int outfile_close(struct outfile *file)
{
	int err = 0;

	if (!file->committed && file->earlier)
		move_earlier(file, file->path);
	else if (!file->committed && file->path && file->fd >= 0)
		unlink(file->path);

	/* A network file system may report a failed write only now. */
	if (file->fd >= 0 && close(file->fd))
		err = fail(-errno, "cannot finish the recording: %m");
	g_free(file->path);
	g_free(file->earlier);
	return err;
}

int outfile_check(const char *path)
{
	struct outfile file;
	int err = outfile_create(&file, path, false);

	if (!err && !file.path)
		err = refuse(-EINVAL, path, "it is not a regular file");
	outfile_close(&file);
	return err;
}
