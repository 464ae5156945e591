// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/hybrid.h"
#include "perfdata/format.h"
#include "record/perf/evsel.h"

void source_complete_attr(struct perf_event_attr *attr)
{
	attr->size = FILE_ATTR_SIZE;
	attr->sample_type |= SAMPLE_TYPE_BASE;
	attr->sample_id_all = 1;
	/* The ring reports a loss only once it has room again, which at the end it never does. */
	attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	/* Newer kernels want privilege for any stack that does not say this. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->disabled = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

struct source *source_new(enum source_role role, const char *name, struct perf_event_attr attr)
{
	struct source *source = g_new0(struct source, 1);

	source_complete_attr(&attr);
	source->role = role;
	source->name = g_strdup(name);
	source->attr = attr;
	source->enabled = true;
	source->handles = array_of(struct handle);
	return source;
}

void source_free(void *data)
{
	struct source *source = data;

	array_for_each(const struct handle, handle, source->handles)
		close(handle->fd);
	g_array_unref(source->handles);
	g_free(source->format);
	g_free(source->name);
	g_free(source);
}

int source_open_on(const struct source *source, const struct target *target, struct scope scope,
		   int cpu)
{
	struct perf_event_attr attr = source->attr;
	int fd;

	if (source->role == SOURCE_SAMPLER && !source->on_any_core &&
	    !hybrid_adapt_attr(target->core_pmus, cpu, &attr))
		return -EXDEV;

	fd = perf_open(attr, scope, cpu, -1);
	/* Arm's PMUs take no type in the config before Linux 6.6, and go by the CPU instead. */
	if (fd == -ENOENT && attr.config != source->attr.config)
		fd = perf_open(source->attr, scope, cpu, -1);
	return fd;
}

int source_adopt(struct source *source, int fd, struct perf_ring *ring, uint64_t *id)
{
	const bool failed =
		ioctl(fd, PERF_EVENT_IOC_ID, id) || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
	const int err = failed ? -errno : 0;

	if (err)
		close(fd);
	else
		g_array_append_vals(source->handles, &(struct handle){ fd, *id, ring }, 1);
	return err;
}

void source_switch(struct source *source, bool on)
{
	source->enabled = on;
	array_for_each(const struct handle, handle, source->handles)
		ioctl(handle->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static int handle_read(const struct handle *handle, struct source_figures *values)
{
	*values = (struct source_figures){};
	return read(handle->fd, values, sizeof(*values)) == sizeof(*values) ? 0 : -EIO;
}

uint64_t source_count(const struct source *source)
{
	struct source_figures values;
	uint64_t count = 0;

	array_for_each(const struct handle, handle, source->handles)
		count += handle_read(handle, &values) ? 0 : values.count;
	return count;
}

bool handle_has_stopped(const struct handle *handle)
{
	struct source_figures before, after;

	return !handle_read(handle, &before) && !handle_read(handle, &after) &&
	       before.running_ns == after.running_ns;
}

static int handle_close(struct source *source, const struct handle *handle)
{
	struct source_figures values;
	const int err = handle_read(handle, &values);

	if (err)
		note("cannot read how many records of %s were lost: %m", source->name);
	close(handle->fd);
	source->count += values.count;
	source->running_ns += values.running_ns;
	source->lost += values.lost;
	handle->ring->lost += values.lost;
	return err;
}

int source_close(struct source *source, const struct perf_ring *ring)
{
	int err = 0;

	for (unsigned int i = source->handles->len; i-- > 0;) {
		const struct handle *handle = array_at(struct handle, source->handles, i);

		if (ring && handle->ring != ring)
			continue;
		if (handle_close(source, handle))
			err = -EIO;
		g_array_remove_index_fast(source->handles, i);
	}
	return err;
}
