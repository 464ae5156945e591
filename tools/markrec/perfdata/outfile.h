/* SPDX-License-Identifier: GPL-2.0 */
/* Creates the output file, and replaces an earlier recording only once the new one has begun. */
#ifndef MARKREC_PERFDATA_OUTFILE_H
#define MARKREC_PERFDATA_OUTFILE_H

#include <stdbool.h>

/* A recording holds addresses and whatever the program put into its markers. */
#define OUTFILE_MODE 0600

/* The name for standard output. */
#define OUTFILE_PIPE "-"

struct outfile {
	int fd;
	char *path; /* with links resolved; NULL for a device, such as /dev/null */
	char *earlier; /* where the earlier file waits until outfile_commit(), or NULL */
	bool committed;
};

/* With readable set, what is written can be read back through fd, even if path is a device. */
int outfile_create(struct outfile *file, const char *path, bool readable);

/* Checks that a regular file could be created at path, and changes nothing. */
int outfile_check(const char *path);

/* The earlier file becomes PATH.old. */
void outfile_commit(struct outfile *file);

/*
 * Returns an unused PATH.TIME for g_free(), as perf record --switch-output names its files. The time
 * is now, but after *last_us, which it then becomes.
 */
char *outfile_stamped_path(const char *path, int64_t *last_us);

/* Renames the file, which must be committed and regular, and puts an empty one in its place. */
int outfile_rotate(struct outfile *file, const char *to);

/* Without a commit, this puts everything back as it was. */
int outfile_close(struct outfile *file);

#endif
