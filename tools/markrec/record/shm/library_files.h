/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the files that processes map hold libperfmark. Each file is read once. */
#ifndef MARKREC_RECORD_SHM_LIBRARY_FILES_H
#define MARKREC_RECORD_SHM_LIBRARY_FILES_H

#include "symbols/identity.h"

enum library_kind {
	LIBRARY_UNKNOWN, /* the file is out of reach */
	LIBRARY_NONE,
	LIBRARY_CURRENT,
	LIBRARY_OLD, /* release 0.1, which has no control block */
};

struct library_files;

struct library_files *library_files_new(void);
void library_files_free(struct library_files *files);

enum library_kind library_files_check(struct library_files *files,
				      const struct file_mapping *mapping, const char *path);

#endif
