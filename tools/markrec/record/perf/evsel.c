// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/hybrid.h"
#include "record/perf/evsel.h"

struct evsel *evsel_new(enum evsel_role role, const char *name, struct perf_event_attr attr)
{
	struct evsel *evsel = g_new0(struct evsel, 1);

	mmap_complete_attr(&attr);
	evsel->role = role;
	evsel->name = g_strdup(name);
	evsel->attr = attr;
	evsel->enabled = true;
	evsel->fds = array_of(struct evsel_fd);
	return evsel;
}

void evsel_free(void *data)
{
	struct evsel *evsel = data;

	array_for_each(const struct evsel_fd, entry, evsel->fds)
		close(entry->fd);
	g_array_unref(evsel->fds);
	g_free(evsel->format);
	g_free(evsel->filter);
	g_free(evsel->name);
	g_free(evsel);
}

int evsel_open_on(const struct evsel *evsel, const struct target *target, struct scope scope,
		  int cpu)
{
	struct perf_event_attr attr = evsel->attr;
	int fd;

	if (evsel->on_any_core)
		hybrid_adapt_raw(target->core_pmus, cpu, &attr);
	else if (evsel->role == EVSEL_SAMPLING && !hybrid_adapt_attr(target->core_pmus, cpu, &attr))
		return -EXDEV;

	fd = perf_open(attr, scope, cpu, -1);
	/* Arm's PMUs take no type in the config before Linux 6.6, and go by the CPU instead. */
	if (fd == -ENOENT && attr.config != evsel->attr.config)
		fd = perf_open(evsel->attr, scope, cpu, -1);
	return fd;
}

int evsel_adopt(struct evsel *evsel, int fd, struct perf_mmap *ring, uint64_t *id)
{
	const bool failed = ioctl(fd, PERF_EVENT_IOC_ID, id) ||
			    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
			    (evsel->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter));
	const int err = failed ? -errno : 0;

	if (err)
		close(fd);
	else
		g_array_append_vals(evsel->fds, &(struct evsel_fd){ fd, *id, ring }, 1);
	return err;
}

void evsel_switch(struct evsel *evsel, bool on)
{
	evsel->enabled = on;
	evsel->was_switched = true;
	array_for_each(const struct evsel_fd, entry, evsel->fds)
		ioctl(entry->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

int evsel_read(int fd, struct evsel_counts *values)
{
	*values = (struct evsel_counts){};
	return read(fd, values, sizeof(*values)) > 0 ? 0 : -EIO;
}

uint64_t evsel_count(const struct evsel *evsel)
{
	struct evsel_counts values;
	uint64_t count = 0;

	array_for_each(const struct evsel_fd, entry, evsel->fds)
		count += evsel_read(entry->fd, &values) ? 0 : values.count;
	return count;
}

uint64_t evsel_lost_in(const struct evsel *evsel, const struct perf_mmap *ring)
{
	struct evsel_counts values;
	uint64_t lost = 0;

	array_for_each(const struct evsel_fd, entry, evsel->fds)
		if (entry->ring == ring && !evsel_read(entry->fd, &values))
			lost += values.lost;
	return lost;
}

bool evsel_fd_has_stopped(const struct evsel_fd *entry)
{
	struct evsel_counts before, after;

	return !evsel_read(entry->fd, &before) && !evsel_read(entry->fd, &after) &&
	       before.running_ns == after.running_ns;
}

static int evsel_fd_close(struct evsel *evsel, const struct evsel_fd *entry)
{
	struct evsel_counts values;
	const int err = evsel_read(entry->fd, &values);

	if (err)
		note("cannot read how many records of %s were lost: %m", evsel->name);
	close(entry->fd);
	evsel->count += values.count;
	evsel->enabled_ns += values.enabled_ns;
	evsel->running_ns += values.running_ns;
	evsel->lost += values.lost;
	entry->ring->lost += values.lost;
	return err;
}

int evsel_close(struct evsel *evsel, const struct perf_mmap *ring)
{
	int err = 0;

	for (unsigned int i = evsel->fds->len; i-- > 0;) {
		const struct evsel_fd *entry = array_at(struct evsel_fd, evsel->fds, i);

		if (ring && entry->ring != ring)
			continue;
		if (evsel_fd_close(evsel, entry))
			err = -EIO;
		g_array_remove_index_fast(evsel->fds, i);
	}
	return err;
}
