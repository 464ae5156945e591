// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/view.h"
#include "symbols/cache.h"
#include "symbols/elf.h"
#include "symbols/store.h"

#define URLS_VARIABLE "DEBUGINFOD_URLS"

static const char *symfs;
static bool uses_debuginfod;

struct search {
	const struct file_identity *identity;
	char *best;
	bool has_symtab;
};

int store_use_symfs(const char *directory)
{
	if (!g_file_test(directory, G_FILE_TEST_IS_DIR))
		return fail(-ENOTDIR, "--symfs needs a directory, and '%s' is not one", directory);
	symfs = directory;
	return 0;
}

int store_use_debuginfod(const char *urls)
{
	if (urls)
		setenv(URLS_VARIABLE, urls, 1);
	urls = getenv(URLS_VARIABLE);
	if (!urls || !*urls) {
		note("--debuginfod has no server to ask: " URLS_VARIABLE " is not set");
		suggest("--debuginfod=URL");
		return -EINVAL;
	}
	uses_debuginfod = true;
	return 0;
}

void store_prepare(void)
{
	if (!uses_debuginfod)
		unsetenv(URLS_VARIABLE);
}

/* Stripping keeps the build id, so a later file with symbols replaces an earlier one without. */
static const char *consider(struct search *search, const char *path)
{
	const char *problem;
	int fd;

	if (!path || search->has_symtab)
		return NULL;
	fd = regular_file_open(path);
	if (fd < 0)
		return g_strerror(-fd);

	problem = file_mismatch(fd, search->identity);
	search->has_symtab = !problem && elf_has_symtab(fd);
	if (!problem && (!search->best || search->has_symtab)) {
		g_free(search->best);
		search->best = g_strdup(path);
	}
	close(fd);
	return problem;
}

/* libdwfl has the debuginfod client, which keeps its downloads in a cache of its own. */
static char *download(const struct build_id *id)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl ? dwfl_report_module(dwfl, "", 0, 1) : NULL;
	g_autofree char *name = NULL, *link = NULL;
	char *path = NULL;
	Elf *elf = NULL;
	int fd = -1;

	if (module && !dwfl_module_report_build_id(module, id->bytes, id->size, 0))
		fd = dwfl_build_id_find_elf(module, NULL, "", 0, &name, &elf);
	if (fd >= 0) {
		link = g_strdup_printf("/proc/self/fd/%d", fd);
		path = g_file_read_link(link, NULL);
		elf_end(elf);
		close(fd);
	}
	dwfl_end(dwfl);
	return path;
}

char *store_find(const char *name, const struct file_identity *identity, const char **problem)
{
	const struct build_id *id = &identity->build_id;
	g_autofree char *in_symfs = symfs ? g_build_filename(symfs, name, NULL) : NULL;
	g_autofree char *cached = NULL, *downloaded = NULL, *untrusted = NULL;
	const struct cache_key key = { name, id, CACHE_ELF };
	struct search search = { .identity = identity };

	if (!id->size && in_symfs && g_file_test(in_symfs, G_FILE_TEST_IS_REGULAR)) {
		note("%s was recorded without a build id, so %s is taken on trust", name, in_symfs);
		return g_steal_pointer(&in_symfs);
	}

	consider(&search, in_symfs);
	*problem = consider(&search, name);
	if (id->size && !search.has_symtab) {
		cached = cache_find_trusted(&key);
		consider(&search, cached);
	}
	if (id->size && !search.best && uses_debuginfod) {
		downloaded = download(id);
		consider(&search, downloaded);
	}
	if (id->size && !search.best) {
		untrusted = cache_find(&key);
		consider(&search, untrusted);
	}
	return search.best;
}

static int open_debug_file(const char *path, const struct build_id *id, char **found)
{
	const struct file_identity identity = { .build_id = *id };
	const int fd = path ? regular_file_open(path) : -1;

	if (fd < 0)
		return -1;
	if (file_mismatch(fd, &identity)) {
		close(fd);
		return -1;
	}
	*found = strdup(path);
	return fd;
}

static int find_by_build_id(Dwfl_Module *module, const char *name, const char *debuglink,
			    char **found)
{
	g_autofree char *root = NULL, *stem = NULL, *installed = NULL, *linked = NULL;
	g_autofree char *directory = g_path_get_dirname(name), *cached = NULL;
	const unsigned char *bytes;
	struct build_id id = {};
	GElf_Addr address;
	int fd = dwfl_module_build_id(module, &bytes, &address);

	if (fd < 2)
		return -1;
	id.size = (uint8_t)MIN(fd, BUILD_ID_MAX);
	memcpy(id.bytes, bytes, id.size);

	if (symfs) {
		root = g_build_filename(symfs, "usr/lib/debug", NULL);
		stem = build_id_path(root, &id);
		installed = g_strconcat(stem, ".debug", NULL);
		linked = debuglink ? g_build_filename(symfs, directory, debuglink, NULL) : NULL;
	}
	cached = cache_find_trusted(&(struct cache_key){ name, &id, CACHE_DEBUG });
	fd = open_debug_file(installed, &id, found);
	if (fd < 0)
		fd = open_debug_file(linked, &id, found);
	return fd < 0 ? open_debug_file(cached, &id, found) : fd;
}

/* Once the debug file is open, libdwfl calls again for the file that dwz made it share. */
static bool wants_shared_file(Dwfl_Module *module)
{
	Dwarf_Addr bias = (Dwarf_Addr)-1;

	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	return bias != (Dwarf_Addr)-1;
}

static int find_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			  const char *path, const char *debuglink, GElf_Word crc, char **found)
{
	const int fd =
		wants_shared_file(module) ? -1 : find_by_build_id(module, name, debuglink, found);

	return fd >= 0 ? fd :
			 dwfl_standard_find_debuginfo(module, data, name, base, path, debuglink,
						      crc, found);
}

const Dwfl_Callbacks store_callbacks = { .find_debuginfo = find_debuginfo };
