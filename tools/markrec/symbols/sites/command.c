// SPDX-License-Identifier: GPL-2.0
/* Finds the binaries of a command that has not started yet. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/view.h"
#include "symbols/elf.h"
#include "symbols/sites/binaries.h"

/* The kernel's limits: BINPRM_BUF_SIZE, and how often it goes on to another interpreter. */
#define SCRIPT_LINE_MAX 256
#define SCRIPT_DEPTH_MAX 5

/* Skips env's own options and assignments, as in "env -S LANG=C python3 -u". */
static char *command_of_env(char **words)
{
	for (; *words; words++) {
		if (words[1] && (!strcmp(*words, "-u") || !strcmp(*words, "-C")))
			words++;
		else if (**words != '-' && !strchr(*words, '='))
			return g_strdup(*words);
	}
	return NULL;
}

/* Returns NULL unless the file is a script. */
static char *interpreter_of_script(int fd)
{
	char line[SCRIPT_LINE_MAX + 1] = {};
	g_auto(GStrv) words = NULL;

	if (pread(fd, line, SCRIPT_LINE_MAX, 0) < 2 || !g_str_has_prefix(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	if (!g_shell_parse_argv(line + 2, NULL, &words, NULL))
		return NULL;
	if (g_str_has_suffix(words[0], "/env"))
		return command_of_env(words + 1) ?: g_strdup(words[0]);
	return g_strdup(words[0]);
}

static struct binary *add_program(struct binaries *binaries, const char *command)
{
	g_autofree char *name = g_strdup(command);

	for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		g_autofree char *path =
			strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);
		const int fd = path ? regular_file_open(path) : -ENOENT;

		if (fd < 0) {
			note("cannot read %s: %s", name,
			     !path	    ? "there is no such command in PATH" :
			     fd == -ENOEXEC ? "it is not a regular file" :
					      g_strerror(-fd));
			return NULL;
		}
		g_free(name);
		name = interpreter_of_script(fd);
		if (!name)
			return binaries_add(binaries, path, 0, fd);
		close(fd);
	}
	note("cannot read %s: its interpreters are scripts, more than %d deep", command,
	     SCRIPT_DEPTH_MAX);
	return NULL;
}

static char *loader_of(const struct binary *program)
{
	char path[PATH_MAX] = {};
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP &&
		    pread(program->fd, path, MIN(segment.p_filesz, sizeof(path) - 1),
			  (off_t)segment.p_offset) > 0)
			return g_strdup(path);
	return NULL;
}

/* Listing a stranger's file must not run a program of the stranger's choice. */
static const char *check_loader(const char *loader)
{
	g_autofree char *name = g_path_get_basename(loader);
	struct stat st;

	if (stat(loader, &st))
		return g_strerror(errno);
	if (!g_str_has_prefix(name, "ld-") && !g_str_has_prefix(name, "ld.so"))
		return "it is not named like a dynamic loader";
	return st.st_uid && st.st_uid != geteuid() ? "it belongs to another user" : NULL;
}

/* A line is "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)". The vDSO has no path. */
static void add_library(struct binaries *binaries, char *line)
{
	char *address = g_strrstr(line, " (0x"), *arrow = strstr(line, " => ");
	const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t ");
	int fd;

	if (!address || address < path)
		return;
	*address = '\0';
	fd = arrow || strchr(path, '/') ? regular_file_open(path) : -ENOENT;
	if (fd >= 0)
		binaries_add(binaries, path, 0, fd);
}

static void add_libraries(struct binaries *binaries, const struct binary *program)
{
	g_autofree char *loader = loader_of(program);
	/* $ORIGIN is the directory of the file itself, not that of a link to it. */
	g_autofree char *path = realpath(program->path, NULL);
	char *argv[4] = { loader, "--list", path };
	g_autofree char *output = NULL, *errors = NULL;
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) lines = NULL;
	const char *problem;

	if (!loader || !path)
		return;

	/* The exit status is not asked for, since markrec may have inherited an ignored SIGCHLD. */
	problem = check_loader(loader);
	if (!problem &&
	    !g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &output, &errors, NULL, &error))
		problem = error->message;
	if (!problem && !*output)
		problem = *errors ? g_strchomp(errors) : "it printed nothing";
	if (problem)
		note("cannot ask %s for the libraries of %s: %s", loader, program->path, problem);

	lines = g_strsplit(output ?: "", "\n", -1);
	for (char **line = lines; *line; line++)
		add_library(binaries, *line);
}

struct binaries *binaries_of_command(const char *command)
{
	struct binaries *binaries = binaries_new();
	struct binary *program = add_program(binaries, command);

	if (!program) {
		binaries_free(binaries);
		return NULL;
	}
	/* A program that cannot be probed may still start one that can, which @FILE then names. */
	program->is_program = true;
	if (binary_load(program))
		add_libraries(binaries, program);
	binaries_seal(binaries);
	return binaries;
}
