// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/tracefs.h"
#include "perfdata/format.h"
#include "record/probes/tracepoint_fields.h"
#include "record/probes/trap_cost.h"
#include "record/probes/uprobe_fields.h"
#include "record/probes/uprobe_group.h"

#define GROUP_PREFIX "markrec_"

/* The kernel's ENOTSUPP, which it returns for an instruction that it cannot step over. */
#define UNSUPPORTED_INSTRUCTION 524

/* A task that is exiting can hold its copy of an event for a moment after the last close(). */
#define BUSY_TRIES 100
#define BUSY_WAIT_MS 10

struct uprobe_group {
	int fd; /* of uprobe_events */
	unsigned int number;
	GPtrArray *events; /* SYSTEM:NAME */
	GArray *holders; /* int: a disabled perf event for each */
	uint64_t trap_ns;
};

/* The lock is one byte of uprobe_events, which is the same file in every namespace. */
static bool set_lock(const struct uprobe_group *group, unsigned int number, short type)
{
	const struct flock byte = { .l_type = type, .l_start = number, .l_len = 1 };

	return !fcntl(group->fd, F_OFD_SETLK, &byte);
}

static int write_line(const struct uprobe_group *group, const char *line)
{
	return write(group->fd, line, strlen(line)) < 0 ? -errno : 0;
}

static int remove_event(const struct uprobe_group *group, const char *event)
{
	g_autofree char *line = g_strconcat("-:", event, "\n", NULL);

	*strrchr(line, ':') = '/';
	return write_line(group, line);
}

/* Some kernels free a probe that is in use, so only the lock tells whether this is safe. */
static void clear_stale(const struct uprobe_group *group)
{
	g_auto(GStrv) events = tracefs_match(GROUP_PREFIX "[0-9]*", "*");

	for (char **event = events; *event; event++) {
		char *end;
		const guint64 number = g_ascii_strtoull(*event + strlen(GROUP_PREFIX), &end, 10);

		if (*end != ':' || number > INT32_MAX ||
		    !set_lock(group, (unsigned int)number, F_WRLCK))
			continue;
		remove_event(group, *event);
		set_lock(group, (unsigned int)number, F_UNLCK);
	}
}

static bool is_defined(unsigned int number)
{
	g_autofree char *system = g_strdup_printf(GROUP_PREFIX "%u", number);
	g_auto(GStrv) events = tracefs_match(system, "*");

	return *events;
}

/* The same pid may be another recorder's in another namespace. */
static int take_number(struct uprobe_group *group)
{
	for (group->number = (unsigned int)getpid();; group->number++) {
		if (set_lock(group, group->number, F_WRLCK)) {
			if (!is_defined(group->number))
				return 0;
			set_lock(group, group->number, F_UNLCK);
		} else if (errno != EAGAIN && errno != EACCES) {
			return fail(-errno, "cannot lock uprobe_events: %m");
		}
	}
}

static int explain_open(int err, const char *option, const char *path)
{
	g_autofree char *failure = g_strconcat("cannot use ", option, NULL);

	if (err == -EACCES || err == -EPERM || err == -EROFS) {
		note("%s: uprobes need root, or else CAP_PERFMON and the right to write to %s (%s)",
		     failure, path, g_strerror(-err));
		suggest("sudo markrec, on the host if the program is in a container");
		return err;
	}
	if (!tracefs_is_readable())
		return tracefs_explain(failure);
	return fail(err, "%s: this kernel was built without CONFIG_UPROBE_EVENTS", failure);
}

/*
 * A dying process lets go of its files from the highest descriptor down. So the lock, taken before
 * any event is opened, outlasts the events even when markrec is killed.
 */
int uprobe_group_open(struct uprobe_group **result, const char *option)
{
	g_autofree char *path = tracefs_path("uprobe_events");
	/* O_TRUNC would remove everybody's definitions. */
	const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	struct uprobe_group *group;

	if (fd < 0)
		return explain_open(-errno, option, path);
	group = g_new(struct uprobe_group, 1);
	*group = (struct uprobe_group){ fd, .events = g_ptr_array_new_with_free_func(g_free),
					.holders = array_of(int) };
	*result = group;
	clear_stale(group);
	return take_number(group);
}

/* Through the descriptor, the kernel finds a file that is deleted, or inside a container. */
static int define(const struct uprobe_group *group, unsigned int event, int fd,
		  const struct probe *probe, unsigned int index)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *arguments = uprobe_arguments(probe, index);

	g_string_printf(line, "p:" GROUP_PREFIX "%u/hit%u /proc/self/fd/%d:%#" PRIx64,
			group->number, event, fd, probe->offset);
	if (probe->semaphore)
		g_string_append_printf(line, "(%#" PRIx64 ")", probe->semaphore);
	g_string_append_printf(line, " %s\n", arguments);
	return write_line(group, line->str);
}

static int explain_definition(int err, const struct probe *probe)
{
	const struct action *first = array_at(struct action, probe->actions, 0);
	g_autofree char *log = tracefs_path("error_log");

	note("cannot use %s: the kernel refuses the uprobe at offset %#" PRIx64 " of %s: %s",
	     first->span->spec->option, probe->offset, binary_path(probe->binary),
	     g_strerror(-err));
	suggest("tail -3 %s, or dmesg | tail", log);
	return err;
}

/*
 * An event takes a descriptor for each thread and CPU, and closing it waits for several RCU grace
 * periods. So all the uprobes whose fields have the same types are one event.
 */
int uprobe_group_define(struct uprobe_group *group, GPtrArray *uprobes)
{
	g_autoptr(GPtrArray) types = g_ptr_array_new();
	int fields_at;

	for (unsigned int i = 0, event; i < uprobes->len; i++) {
		const struct probe *probe = g_ptr_array_index(uprobes, i);
		int err;

		if (!g_ptr_array_find_with_equal_func(types, probe->types->str, g_str_equal,
						      &event))
			event = types->len;
		err = define(group, event, binary_fd(probe->binary), probe, i);
		if (err)
			return explain_definition(err, probe);
		if (event < types->len)
			continue;
		g_ptr_array_add(types, probe->types->str);
		g_ptr_array_add(group->events,
				g_strdup_printf(GROUP_PREFIX "%u:hit%u", group->number, event));
	}

	fields_at = tracepoint_field_offset(group->events->pdata[0], UPROBE_FIRST_FIELD);
	pointers_for_each(struct probe, probe, uprobes)
		probe->fields_at = (uint16_t)fields_at;
	return MIN(fields_at, 0);
}

const GPtrArray *uprobe_group_events(const struct uprobe_group *group)
{
	return group->events;
}

/* markrec's own uprobe joins the first event, with an index that no probe has. */
static void define_own(const struct uprobe_group *group, const GPtrArray *uprobes)
{
	struct probe own = *(const struct probe *)uprobes->pdata[0];
	g_autoptr(GString) idle = uprobe_idle_fetches(&own);
	const int fd = open("/proc/self/exe", O_PATH | O_CLOEXEC);

	if (fd < 0)
		return;
	own.offset = trap_cost_offset();
	own.semaphore = 0;
	own.fetches = idle;
	if (own.offset)
		define(group, 0, fd, &own, uprobes->len);
	close(fd);
}

static int event_open(const char *event, bool is_enabled, struct scope scope, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = PERF_ATTR_SIZE_VER7,
		.sample_period = 1,
		.sample_type = SAMPLE_TYPE_BASE | PERF_SAMPLE_RAW,
		.disabled = !is_enabled,
	};
	uint64_t id = 0;

	g_free(tracefs_format(event, &id));
	attr.config = id;
	return perf_open(attr, scope, cpu, -1);
}

static int hold(struct uprobe_group *group, const char *event, struct scope scope, int cpu)
{
	const int fd = event_open(event, false, scope, cpu);

	if (fd >= 0) {
		g_array_append_val(group->holders, fd);
		return 0;
	}
	if (fd == -UNSUPPORTED_INSTRUCTION || fd == -ENOEXEC) {
		note("cannot set the uprobes: the kernel cannot step over one of the instructions");
		suggest("one function at a time, to find which");
	} else if (perf_open_was_denied(fd)) {
		note("cannot set the uprobes: that needs root or CAP_PERFMON");
		suggest("sudo markrec");
	} else {
		note("cannot set the uprobes: %s", g_strerror(-fd));
	}
	return fd;
}

/* The kernel gives up silently on an instruction in a file that is mapped later, as this one is. */
static bool has_breakpoint(const struct probe *probe)
{
	const size_t page = (size_t)getpagesize(), within = probe->offset % page;
	const size_t size = MIN(sizeof(uint32_t), page - within);
	uint8_t *mapped = mmap(NULL, page, PROT_READ, MAP_PRIVATE, binary_fd(probe->binary),
			       (off_t)(probe->offset - within));
	uint8_t original[sizeof(uint32_t)];
	bool differs;

	if (mapped == MAP_FAILED)
		return false;
	differs = pread(binary_fd(probe->binary), original, size, (off_t)probe->offset) ==
			  (ssize_t)size &&
		  memcmp(mapped + within, original, size) != 0;
	munmap(mapped, page);
	return differs;
}

/* With an event on markrec itself, the kernel builds a sample as it does for the program. */
static uint64_t time_trap(const struct uprobe_group *group)
{
	const int fd = event_open(group->events->pdata[0], true, SCOPE_SELF, -1);
	const uint64_t ns = trap_cost_measure();

	if (fd >= 0)
		close(fd);
	return ns;
}

int uprobe_group_arm(struct uprobe_group *group, const GPtrArray *uprobes, struct scope scope,
		     int cpu)
{
	define_own(group, uprobes);
	pointers_for_each(const char, event, group->events) {
		const int err = hold(group, event, scope, cpu);

		if (err)
			return err;
	}
	pointers_for_each(const struct probe, probe, uprobes) {
		const struct probe_span *span = array_at(struct action, probe->actions, 0)->span;

		if (!has_breakpoint(probe))
			return fail(
				-ENOEXEC,
				"cannot use %s: the kernel cannot probe the instruction at offset %#" PRIx64
				" of %s, which %s needs",
				span->spec->option, probe->offset, binary_path(probe->binary),
				span->name);
	}
	group->trap_ns = time_trap(group);
	return 0;
}

uint64_t uprobe_group_trap_ns(const struct uprobe_group *group)
{
	return group->trap_ns;
}

static void remove_own(const struct uprobe_group *group, const char *event)
{
	int err = remove_event(group, event);

	for (int tries = 1; err == -EBUSY && tries < BUSY_TRIES; tries++) {
		g_usleep(BUSY_WAIT_MS * G_TIME_SPAN_MILLISECOND);
		err = remove_event(group, event);
	}
	if (err && err != -ENOENT)
		note("cannot remove %s from tracefs: %s. The next recording with uprobes will",
		     event, g_strerror(-err));
}

void uprobe_group_free(struct uprobe_group *group)
{
	if (!group)
		return;

	array_for_each(const int, fd, group->holders)
		close(*fd);
	pointers_for_each(const char, event, group->events)
		remove_own(group, event);
	close(group->fd);
	g_array_unref(group->holders);
	g_ptr_array_unref(group->events);
	g_free(group);
}
