// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "record/perf/cache_writer.h"
#include "symbols/cache.h"
#include "symbols/elf.h"
#include "symbols/kallsyms.h"

/* For one recording. Only what the cache lacks counts. */
#define BUDGET (UINT64_C(1) << 30)
#define OVER_BUDGET "a recording adds at most 1 GiB"

struct job {
	char *name;
	struct build_id id;
	const char *file;
	int fd;
};

struct cache_writer {
	GThreadPool *thread; /* NULL until the first job */
	bool has_kallsyms;
	bool has_vdso;
	uint64_t copied; /* only the thread uses this */

	GMutex lock; /* for the rest */
	unsigned int skipped;
	char *first_skipped; /* "PATH: REASON" */
};

struct cache_writer *cache_writer_new(void)
{
	g_autofree char *directory = cache_directory();
	struct cache_writer *writer = directory ? g_new0(struct cache_writer, 1) : NULL;

	if (writer)
		g_mutex_init(&writer->lock);
	return writer;
}

void cache_writer_free(struct cache_writer *writer)
{
	if (!writer)
		return;

	if (writer->thread)
		g_thread_pool_free(writer->thread, FALSE, TRUE);
	if (writer->skipped == 1)
		note("the build-id cache did not get %s", writer->first_skipped);
	else if (writer->skipped)
		note("the build-id cache did not get %u files, such as %s", writer->skipped,
		     writer->first_skipped);
	g_mutex_clear(&writer->lock);
	g_free(writer->first_skipped);
	g_free(writer);
}

void cache_writer_skip(struct cache_writer *writer, const char *path, const char *why)
{
	g_mutex_lock(&writer->lock);
	if (!writer->skipped++)
		writer->first_skipped = g_strdup_printf("%s: %s", path, why);
	g_mutex_unlock(&writer->lock);
}

void cache_writer_miss(struct cache_writer *writer, const char *path, const struct build_id *id)
{
	g_autofree char *cached = cache_find(&(struct cache_key){ path, id, CACHE_ELF });

	if (!cached)
		cache_writer_skip(writer, path,
				  "it could not be opened, or had gone with its process");
}

/* Returns NULL, or why the file was not kept. */
static const char *copy(struct cache_writer *writer, const struct job *job)
{
	const struct cache_key key = { job->name, &job->id, job->file };
	struct stat st;
	int err;

	if (cache_has(&key, job->fd))
		return NULL;
	if (fstat(job->fd, &st) || (uint64_t)st.st_size > BUDGET - writer->copied)
		return OVER_BUDGET;

	writer->copied += (uint64_t)st.st_size;
	err = cache_add(&key, job->fd);
	if (err == -ESTALE)
		return "it was overwritten meanwhile";
	return err ? g_strerror(-err) : NULL;
}

static void run_job(void *data, void *writer)
{
	struct job *job = data;
	const char *problem = copy(writer, job);

	if (problem)
		cache_writer_skip(writer, job->name, problem);
	close(job->fd);
	g_free(job->name);
	g_free(job);
}

static void add_job(struct cache_writer *writer, const struct cache_key *key, int fd)
{
	struct job job = { .id = *key->id, .file = key->file, .fd = fd };

	if (!writer->thread)
		writer->thread = g_thread_pool_new(run_job, writer, 1, TRUE, NULL);
	if (!writer->thread || !g_thread_pool_get_num_threads(writer->thread)) {
		cache_writer_skip(writer, key->name, "no thread could be started");
		close(fd);
		return;
	}
	job.name = g_strdup(key->name);
	g_thread_pool_push(writer->thread, g_memdup2(&job, sizeof(job)), NULL);
}

void cache_writer_add_file(struct cache_writer *writer, const char *path, const struct build_id *id,
			   int fd)
{
	add_job(writer, &(struct cache_key){ path, id, CACHE_ELF }, fd);
}

static void add_kernel_file(struct cache_writer *writer, const char *file, int fd)
{
	const struct build_id id = kernel_build_id();

	if (fd >= 0 && id.size)
		add_job(writer, &(struct cache_key){ KERNEL_DSO, &id, file }, fd);
	else if (fd >= 0)
		close(fd);
}

/* A copy without addresses would be of no use, and would never be replaced. */
void cache_writer_add_kallsyms(struct cache_writer *writer)
{
	if (!writer->has_kallsyms && kernel_symbol_address(KERNEL_REF_SYMBOL))
		add_kernel_file(writer, CACHE_KALLSYMS, open(KALLSYMS, O_RDONLY | O_CLOEXEC));
	writer->has_kallsyms = true;
}

void cache_writer_add_vdso(struct cache_writer *writer)
{
	if (!writer->has_vdso)
		add_kernel_file(writer, CACHE_VDSO, elf_open_own_vdso());
	writer->has_vdso = true;
}
