// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/require.h"
#include "harness/shell.h"

static const char prelude[] =
	"set -o pipefail; await() { until [ -s $1 ]; do sleep 0.05; done; }\n";

void scratch_enter(void)
{
	static char *directory;
	char *self;

	if (directory)
		return;

	directory = g_dir_make_tmp("test-XXXXXX", NULL);
	self = realpath("/proc/self/exe", NULL);
	REQUIRE(directory && self && !chmod(directory, 0777) && !chdir(directory));
	setenv("SELF", self, 1);
	setenv("APPS", g_canonicalize_filename("../../apps", self), 1);
	/* perf keeps a cache and its settings there. */
	setenv("HOME", directory, 1);
}

static G_GNUC_PRINTF(1, 0) struct result run(const char *fmt, va_list args)
{
	char *command = g_strconcat(prelude, g_strdup_vprintf(fmt, args), NULL);
	char **argv = (char *[]){ "bash", "-c", command, NULL };
	struct result result;
	int status;

	scratch_enter();
	REQUIRE(g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &result.out,
			     &result.err, &status, NULL));
	result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return result;
}

struct result shell(const char *fmt, ...)
{
	struct result result;
	va_list args;

	va_start(args, fmt);
	result = run(fmt, args);
	va_end(args);
	return result;
}

char *shell_ok(const char *fmt, ...)
{
	struct result result;
	va_list args;

	va_start(args, fmt);
	result = run(fmt, args);
	va_end(args);
	if (result.status)
		fprintf(stderr, "# '%s' gave %d: %.2000s\n", fmt, result.status, result.err);
	REQUIRE(!result.status);
	return result.out;
}

void kallsyms_uncover(void)
{
	/* The real file has no size. */
	struct stat st;

	if (!stat("/proc/kallsyms", &st) && st.st_size)
		REQUIRE(!unshare(CLONE_NEWNS) && !umount("/proc/kallsyms"));
}

unsigned int count_of(const char *text, const char *part)
{
	unsigned int count = 0;

	for (text = strstr(text, part); text; text = strstr(text + 1, part))
		count++;
	return count;
}
