// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "record/shm/attacher.h"
#include "record/shm/missing.h"

/* How long a program may take from mapping the library to installing its seccomp filter. */
#define STARTING_NS NSEC_PER_SEC

/* How long a fork may take. One that is under way at an offer gives a child without it. */
#define FORK_NS NSEC_PER_SEC

/* A busy program takes its offer within this time of the attach, and need not wait for an answer. */
#define UNGUARDED_US 5000

/* Each open offer lengthens the time between two searches for programs that ask, up to the most. */
#define ASK_POLL_EACH_NS (50 * NSEC_PER_USEC)
#define ASK_POLL_MOST_NS (10 * NSEC_PER_MSEC)

/* For one process, over all its programs and all its failures to take an offer. */
#define MAX_ARENAS 8

/* A process and its nearest ancestors, under whose root directories a file is looked for. */
#define MAX_ROOTS 3

/* The mappings that are kept for a second search for their files, for one process. */
#define MAX_UNSEEN 64

/* Years of missing at full speed: a higher count is corrupt. */
#define MAX_MISSED (UINT64_C(1) << 52)

#define WRITE_FIELD(remote, address, field, value)                                     \
	remote_write(remote, (address) + offsetof(struct control_block, field), value, \
		     sizeof(((struct control_block *)NULL)->field))

/* When to look at a process again. */
enum look {
	LOOK_NEVER,
	LOOK_AT_SWEEP,
	LOOK_SOON,
};

/* One copy of the library in a process. */
struct copy {
	uint64_t address;
	uint64_t missed; /* the block's count when it was last read */
	bool was_offered;
	bool was_read;
	bool may_ask; /* before it takes its offer */
};

struct candidate {
	struct process *process;
	GArray *copies; /* struct copy */
	GPtrArray *unseen; /* struct mmap2_record: its file was out of reach */
	uint64_t since; /* when it was seen to load the library or be forked, or 0 */
	bool needs_search;
	enum look next;
	struct remote remote; /* its memory stays open while a copy may ask */
	struct control_offer offer; /* its key is 0 until there is an arena */
};

struct attacher {
	struct arenas *arenas;
	const struct target *target;
	GPtrArray *candidates;
	GPtrArray *newcomers; /* perf's records add to these, even in the middle of a look */
	GPtrArray *unheard; /* the processes that have loaded release 0.1, until they are judged */
	struct library_files *files;
	GHashTable *keys; /* of the offers that were made */
	uint64_t now;
	uint64_t attached_at; /* when the first offers had been made; what came before is no loss */
	uint64_t poll_at; /* for programs that ask */
	bool is_standby;
	bool is_forced;
	bool is_stopping;
	bool has_found_any;
};

/* One look at one copy. */
struct visit {
	struct attacher *attacher;
	struct candidate *candidate;
	const struct remote *remote;
	struct copy *copy;
	struct control_block block;
};

#define name_process(attacher, process, ...) \
	missing_add((attacher)->arenas->context.output.markers->header, process, __VA_ARGS__)
#define name_visited(visit, ...) \
	name_process((visit)->attacher, (visit)->candidate->process, __VA_ARGS__)

static void candidate_free(struct candidate *candidate)
{
	candidate->process->is_queued = false;
	process_unref(candidate->process);
	remote_close(&candidate->remote);
	g_array_unref(candidate->copies);
	g_ptr_array_unref(candidate->unseen);
	g_free(candidate);
}

struct attacher *attacher_new(struct arenas *arenas, const struct target *target, bool is_forced)
{
	struct attacher *attacher = g_new(struct attacher, 1);

	*attacher = (struct attacher){
		.arenas = arenas,
		.target = target,
		.candidates = g_ptr_array_new(),
		.newcomers = g_ptr_array_new(),
		.unheard = g_ptr_array_new(),
		.files = library_files_new(),
		.keys = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.is_standby = arenas->context.terms.flags & ARENA_STANDBY,
		.is_forced = is_forced,
	};
	return attacher;
}

void attacher_free(struct attacher *attacher)
{
	g_ptr_array_extend_and_steal(attacher->candidates, attacher->newcomers);
	pointers_for_each(struct candidate, candidate, attacher->candidates)
		candidate_free(candidate);
	g_ptr_array_unref(attacher->candidates);
	pointers_for_each(struct process, process, attacher->unheard)
		process_unref(process);
	g_ptr_array_unref(attacher->unheard);
	library_files_free(attacher->files);
	g_hash_table_unref(attacher->keys);
	g_free(attacher);
}

static struct candidate *candidate_find(const GPtrArray *list, const struct process *process)
{
	pointers_for_each(struct candidate, candidate, list)
		if (candidate->process == process)
			return candidate;
	return NULL;
}

static struct candidate *enqueue(struct attacher *attacher, struct process *process, uint64_t since)
{
	struct candidate *candidate = NULL;

	if (process->is_queued)
		candidate = candidate_find(attacher->newcomers, process) ?:
				    candidate_find(attacher->candidates, process);
	if (!candidate) {
		candidate = g_new0(struct candidate, 1);
		candidate->process = process_ref(process);
		candidate->remote.memory = -1;
		candidate->copies = array_of(struct copy);
		candidate->unseen = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(attacher->newcomers, candidate);
	}
	candidate->since = since;
	candidate->needs_search = true;
	candidate->next = LOOK_SOON;
	process->is_queued = true;
	process->was_queued = true;
	return candidate;
}

/* A process that has exited has no root directory, but its ancestors may have the same. */
static enum library_kind check_file(struct attacher *attacher, const struct process *process,
				    const struct mmap2_record *record)
{
	const struct mmap2_extra *extra = &record->extra;
	struct file_mapping mapping = { .start = record->body.start,
					.end = record->body.start + record->body.size };
	struct file_identity *identity = &mapping.identity;
	enum library_kind kind = LIBRARY_UNKNOWN;

	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		identity->build_id.size = MIN(extra->build_id_size, BUILD_ID_MAX);
		memcpy(identity->build_id.bytes, extra->build_id, identity->build_id.size);
	} else {
		identity->device = makedev(extra->major, extra->minor);
		identity->inode = extra->inode;
	}
	for (int i = 0; process && kind == LIBRARY_UNKNOWN && i < MAX_ROOTS; i++) {
		mapping.pid = process->pid;
		kind = library_files_check(attacher->files, &mapping, record->path);
		process = process->parent;
	}
	return kind;
}

static void see_library(struct attacher *attacher, struct process *process,
			const struct mmap2_record *record)
{
	const struct record_trailer *trailer =
		(const void *)((const char *)record + record->header.size - sizeof(*trailer));

	/* A change of protection repeats the record. */
	if (process->library_at != record->body.start || process->loaded < process->execed) {
		process->libraries++;
		process->library_at = record->body.start;
		process->loaded = trailer->time;
		process->served_at = 0;
	}
	process->has_library = true;
	enqueue(attacher, process, clock_perf_now());
}

static void see_old_library(struct attacher *attacher, struct process *process)
{
	if (!process->has_old_library)
		g_ptr_array_add(attacher->unheard, process_ref(process));
	process->has_old_library = true;
}

/* Generated code is often in shared memory, which has a path but is no program. */
static bool is_shared_memory(const char *path)
{
	return g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/dev/zero") ||
	       g_str_has_prefix(path, "/SYSV") || g_str_has_prefix(path, "/anon_hugepage");
}

/* Returns false if the file is out of reach. */
static bool see_file(struct attacher *attacher, struct process *process,
		     const struct mmap2_record *record)
{
	const enum library_kind kind = check_file(attacher, process, record);

	if (kind == LIBRARY_CURRENT)
		see_library(attacher, process, record);
	else if (kind == LIBRARY_OLD)
		see_old_library(attacher, process);
	return kind != LIBRARY_UNKNOWN;
}

void attacher_see_mapping(struct attacher *attacher, const struct mmap2_record *record)
{
	struct process *process;
	GPtrArray *unseen;

	if (record->header.misc & PERF_RECORD_MISC_MMAP_DATA || record->path[0] != '/' ||
	    record->path[1] == '/')
		return;

	process = tasks_process(attacher->arenas->context.tasks, (pid_t)record->body.pid);
	if (see_file(attacher, process, record) || process->has_library ||
	    is_shared_memory(record->path))
		return;

	/* The record of its fork, which shows its ancestors, may be in another CPU's ring. */
	unseen = enqueue(attacher, process, clock_perf_now())->unseen;
	if (unseen->len < MAX_UNSEEN)
		g_ptr_array_add(unseen, g_memdup2(record, record->header.size));
	else
		process->has_unseen_file = true;
}

void attacher_see_arena(struct process *process)
{
	if (++process->arenas >= process->libraries)
		process->served_at = 1;
	process_set_heard(process);
}

static bool is_first_pass(const struct attacher *attacher)
{
	return attacher->attached_at == UINT64_MAX;
}

static bool is_own_offer(const struct visit *visit)
{
	return g_hash_table_contains(visit->attacher->keys, &visit->block.offer.key);
}

static void withdraw(const struct visit *visit)
{
	WRITE_FIELD(visit->remote, visit->copy->address, offered, &(uint8_t){ 0 });
	visit->candidate->process->left_offer_open = false;
}

static const char *error_meaning(int number)
{
	if (number == ENOENT)
		return "it has changed its root directory or its mounts";
	if (number == ETIMEDOUT)
		return "markrec had been stopped or blocked for seconds";
	if (number == EAGAIN)
		return "its limit of locked memory was in the way";
	return number == EPERM ? "a seccomp filter or a security module was in the way" :
				 g_strerror(number);
}

static void name_unreachable(const struct visit *visit)
{
	const int error = visit->block.error;

	name_visited(visit, NULL, "it could not reach markrec%s%s", error ? ": " : " for a time",
		     error ? error_meaning(error) : "");
}

/* What a process missed before it was first looked at is no loss, unless it is new. */
static void count_missed(struct visit *visit)
{
	struct marker_writer *out = visit->attacher->arenas->context.output.markers;
	const uint32_t pid = (uint32_t)visit->candidate->process->pid;
	struct copy *copy = visit->copy;
	const uint64_t before =
		copy->was_read || visit->candidate->since ? copy->missed : visit->block.missed;

	copy->missed = visit->block.missed;
	copy->was_read = true;
	if (copy->missed <= before || copy->missed > MAX_MISSED)
		return;

	marker_writer_add_lost(out, &(struct marker_origin){ pid, pid, 0, clock_perf_now() },
			       copy->missed - before);
	name_unreachable(visit);
}

/* The calls that take an offer are those that loaded the library, under the filters of that time. */
static bool might_be_killed(const struct visit *visit)
{
	const uint32_t at_load = visit->block.seccomp_filters;

	if (visit->attacher->is_forced ||
	    remote_seccomp_filters(visit->remote) <=
		    (at_load == CONTROL_UNKNOWN_FILTERS ? 0 : at_load))
		return false;
	name_visited(visit, "--force-attach, if the filter allows openat, read, mmap and close",
		     "it has added a seccomp filter, which might kill it for attaching");
	return true;
}

/* Any step of an offer fails for a process that has gone. At the attach, that is no loss. */
static bool has_ended(const struct visit *visit)
{
	if (remote_is_alive(visit->remote))
		return false;
	if (visit->candidate->since)
		name_visited(visit, NULL, "it ended while markrec was attaching to it");
	return true;
}

static bool arena_provide(const struct visit *visit)
{
	struct candidate *candidate = visit->candidate;
	int err;

	/* A process that failed to take an offer may have moved, so it gets another arena. */
	if (candidate->offer.key && !visit->copy->was_offered)
		return true;
	if (candidate->process->made_arenas++ >= MAX_ARENAS) {
		name_visited(visit, NULL, "it has been offered rings too often");
		return false;
	}
	err = arenas_create(visit->attacher->arenas, candidate->process, visit->remote,
			    &candidate->offer);
	if (err && has_ended(visit))
		return false;
	if (err == -ENOENT || err == -ENOTSUP || err == -ENOTDIR)
		name_visited(visit, NULL,
			     "it has no tmpfs at " ARENA_DIRECTORY
			     " that all may write to, for its rings");
	else if (err)
		name_visited(visit, NULL,
			     "markrec could not make its rings in its " ARENA_DIRECTORY ": %s",
			     g_strerror(-err));
	if (!err)
		g_hash_table_add(visit->attacher->keys,
				 g_memdup2(&candidate->offer.key, sizeof(uint64_t)));
	return !err;
}

/* Call it just after might_be_killed() has said no. */
static bool vouch(const struct visit *visit, bool must_ask)
{
	const uint32_t seconds = (uint32_t)(clock_read(CLOCK_REALTIME) / NSEC_PER_SEC);
	struct copy *copy = visit->copy;

	copy->may_ask = must_ask && !visit->attacher->is_forced;
	return WRITE_FIELD(visit->remote, copy->address, vouched_at, &seconds) &&
	       WRITE_FIELD(visit->remote, copy->address, must_ask, &(uint8_t){ copy->may_ask });
}

/* The library looks for an offer after it has closed the inline check, so the bell comes last. */
static bool offer_write(struct visit *visit)
{
	const struct remote *remote = visit->remote;
	const uint64_t address = visit->copy->address;
	struct control_block *block = &visit->block;

	return remote_read_block(remote, address, block) &&
	       WRITE_FIELD(remote, address, offer, &visit->candidate->offer) &&
	       vouch(visit, !is_first_pass(visit->attacher)) &&
	       WRITE_FIELD(remote, address, offered, &(uint8_t){ 1 }) &&
	       remote_read_block(remote, address, block) &&
	       (!block->bell || remote_write(remote, block->bell, &block->bell_value, 1));
}

/* Under the module, the markers of a program with the device are safe without an arena. */
static bool is_late(const struct visit *visit)
{
	return visit->candidate->since && visit->block.has_skipped &&
	       !(visit->attacher->is_standby && visit->block.has_device);
}

static enum look offer(struct visit *visit)
{
	struct process *process = visit->candidate->process;

	if (visit->block.offered)
		withdraw(visit);
	if (might_be_killed(visit) || !arena_provide(visit))
		return LOOK_NEVER;
	if (!offer_write(visit)) {
		if (!has_ended(visit))
			name_visited(visit, NULL, "markrec could not write to its memory");
		return LOOK_NEVER;
	}

	missing_learn_name(process);
	/* It may have missed markers while the arena was made. */
	count_missed(visit);
	visit->copy->was_offered = true;
	process->left_offer_open = true;
	process->arenas++;
	process->served_at = clock_perf_now();
	if (is_late(visit))
		name_visited(visit, NULL,
			     "it began to emit markers before markrec could attach to it");
	return is_first_pass(visit->attacher) ? LOOK_SOON : LOOK_AT_SWEEP;
}

static enum look visit_offered(const struct visit *visit)
{
	if (!visit->attacher->is_stopping && !might_be_killed(visit)) {
		vouch(visit, !visit->block.is_asking);
		return LOOK_AT_SWEEP;
	}
	withdraw(visit);
	return LOOK_NEVER;
}

static bool is_starting(const struct attacher *attacher, const struct candidate *candidate)
{
	return candidate->since && attacher->now < candidate->since + STARTING_NS &&
	       !attacher->is_stopping;
}

static enum look visit_unserved(struct visit *visit, bool has_missed)
{
	const struct control_block *block = &visit->block;
	struct attacher *attacher = visit->attacher;

	if (is_own_offer(visit) && block->error)
		name_unreachable(visit);
	/* After mlockall(MCL_FUTURE), nothing need be locked yet. */
	visit->candidate->process->locks_memory |= block->error == EAGAIN;
	if (attacher->is_standby && block->has_device && !has_missed)
		return LOOK_AT_SWEEP;
	if (attacher->is_stopping) {
		if (is_late(visit))
			name_visited(visit, NULL,
				     "the recording ended before markrec could attach to it");
		return LOOK_NEVER;
	}
	/* Filters mostly come at the start, and a program that asks cannot wait for ever. */
	if (is_starting(attacher, visit->candidate) && !block->has_skipped && !block->error &&
	    !attacher->is_forced)
		return LOOK_SOON;
	return offer(visit);
}

/* A program notices only at a later marker that a recorder has declined its arena. */
static union arena_pulse pulse_of(const struct visit *visit)
{
	const struct control_block *block = &visit->block;
	union arena_pulse own, pulse;

	if (block->arena &&
	    remote_read(visit->remote, block->arena + offsetof(struct arena_header, terms.pulse),
			&own, sizeof(own)) &&
	    arena_pulse_beats(own) &&
	    remote_read(visit->remote, block->pulse, &pulse, sizeof(pulse)))
		return pulse;
	return (union arena_pulse){};
}

static enum look visit_copy(struct visit *visit)
{
	const struct control_block *block = &visit->block;
	const uint64_t missed = visit->copy->missed;
	const bool was_read = visit->copy->was_read || visit->candidate->since;
	const union arena_pulse pulse = pulse_of(visit);
	struct process *process = visit->candidate->process;

	count_missed(visit);
	process->lacks_device = !block->has_device;
	if (arena_pulse_beats(pulse) &&
	    pulse.serial == visit->attacher->arenas->context.terms.pulse.serial) {
		process->served_at = process->served_at ?: 1;
		return LOOK_NEVER;
	}
	/* A process that has just ended seems to have no arena. */
	if (!remote_is_alive(visit->remote))
		return LOOK_NEVER;
	if (block->offered && is_own_offer(visit))
		return visit_offered(visit);
	if (!arena_pulse_beats(pulse) &&
	    (is_own_offer(visit) || !arena_file_check_earlier(visit->remote, &block->offer)))
		return visit_unserved(visit, was_read && block->missed > missed);

	if (!visit->attacher->is_standby || !block->has_device)
		name_visited(visit, NULL, "another markrec has its rings");
	return LOOK_NEVER;
}

static void add_copy(struct candidate *candidate, uint64_t address)
{
	const struct copy copy = { .address = address };

	array_for_each(const struct copy, known, candidate->copies)
		if (known->address == address)
			return;
	g_array_append_val(candidate->copies, copy);
}

static void search(struct attacher *attacher, struct candidate *candidate,
		   const struct remote *remote)
{
	g_autoptr(GArray) blocks = array_of(uint64_t);
	struct remote_libraries found = { .blocks = blocks };
	struct process *process = candidate->process;

	if (!remote_find_libraries(remote, attacher->files, &found) && remote->memory < 0 &&
	    !attacher->is_standby && !task_has_gone(process->pid))
		name_process(attacher, process, "sudo markrec",
			     "markrec may not see whether it has libperfmark");
	array_for_each(const uint64_t, address, blocks)
		add_copy(candidate, *address);

	/* The loader may not have mapped all of the library yet. */
	candidate->needs_search =
		is_starting(attacher, candidate) && process->libraries && !blocks->len;
	/* An exit empties the maps, so only a search that the process has outlived counts. */
	if (remote_is_alive(remote)) {
		process->has_unseen_file = false;
		g_ptr_array_set_size(candidate->unseen, 0);
	}
	process->has_library |= found.has_current;
	attacher->has_found_any |= found.has_current || found.has_old;
	if (!found.has_old || (attacher->is_standby && found.has_device))
		return;
	if (candidate->since)
		see_old_library(attacher, process);
	else
		name_process(attacher, process,
			     "a restart with this libperfmark, or with the perfmark module",
			     "its libperfmark is release 0.1, which cannot be attached to");
}

/* Returns why a process that is no longer there to look at may have missed markers, or NULL. */
static const char *doubt_about(const struct attacher *attacher, const struct process *process)
{
	const struct process *ancestor = process_unserved_ancestor(process, 0);

	if (process->libraries > process->arenas)
		return "it loaded libperfmark, and ended before markrec could reach it";
	if (process->arenas)
		return NULL;
	if (process->has_unseen_file)
		return "it ended before markrec could see whether it has libperfmark";
	if (ancestor && process->born > attacher->attached_at &&
	    (!attacher->is_standby || ancestor->lacks_device))
		return "it was forked from a process that had no rings yet, and ended or ran another program";
	return NULL;
}

/* Under a recorder of rings, programs send their arenas there, and this one learns nothing. */
static void explain_unreached(struct attacher *attacher, struct candidate *candidate, int err)
{
	struct arena_context *context = &attacher->arenas->context;
	struct process *process = candidate->process;
	const unsigned int libraries = process->libraries;
	const char *doubt;

	/* It may have sent an arena, or marked through the module, just before it ended. */
	if (candidate->unseen->len || doubt_about(attacher, process))
		context->refresh_all(context->data);
	pointers_for_each(const struct mmap2_record, record, candidate->unseen)
		process->has_unseen_file |= !see_file(attacher, process, record);
	g_ptr_array_set_size(candidate->unseen, 0);

	/* It has gone on to another program with the library, which is queued for its own look. */
	if (process->libraries > libraries && process->arenas >= libraries &&
	    !attacher->is_stopping)
		return;
	doubt = doubt_about(attacher, process);
	if (attacher->is_standby &&
	    (process->has_module_markers || err != -ESRCH || getenv(RING_ENVIRONMENT)))
		return;
	if (err == -ESRCH && doubt)
		name_process(attacher, process, NULL, "%s", doubt);
	else if (err != -ESRCH && (doubt || (process->has_library && !process->libraries)))
		name_process(attacher, process, "sudo markrec",
			     "markrec cannot open its memory: %s", g_strerror(-err));
}

/* What the process's memory says now counts for more than the records of its mappings. */
static void count_as_served(struct attacher *attacher, struct process *process)
{
	struct arena_context *context = &attacher->arenas->context;
	const unsigned int libraries = process->libraries;

	/* An arena that is still in the socket's queue would be counted again, for its next program. */
	if (process->arenas < libraries)
		context->refresh_all(context->data);
	process->arenas = MAX(process->arenas, libraries);
}

static enum look visit_process(struct attacher *attacher, struct candidate *candidate,
			       const struct remote *remote)
{
	enum look next = candidate->needs_search ? LOOK_SOON : LOOK_NEVER;
	unsigned int visited = 0;
	bool has_marked = false;

	array_for_each(struct copy, copy, candidate->copies) {
		struct visit visit = { attacher, candidate, remote, copy, {} };
		enum look own = LOOK_NEVER;

		copy->may_ask = false;
		if (remote_read_block(remote, copy->address, &visit.block)) {
			own = visit_copy(&visit);
			visited++;
		} else if (!copy->was_read && !attacher->is_stopping) {
			/* The library has yet to set itself up. */
			own = is_starting(attacher, candidate) ? LOOK_SOON : LOOK_AT_SWEEP;
			candidate->since = candidate->since ?: attacher->now;
		}
		has_marked |= visit.block.magic == CONTROL_MAGIC && visit.block.has_skipped;
		next = MAX(next, own);
	}
	if (!remote_is_alive(remote)) {
		explain_unreached(attacher, candidate, -ESRCH);
		return LOOK_NEVER;
	}
	if (visited && next != LOOK_SOON && !candidate->process->is_named)
		count_as_served(attacher, candidate->process);
	else if (!visited && next == LOOK_NEVER && (!attacher->is_stopping || has_marked))
		explain_unreached(attacher, candidate, -ESRCH);
	return next;
}

static bool may_ask(const struct candidate *candidate)
{
	array_for_each(const struct copy, copy, candidate->copies)
		if (copy->may_ask)
			return true;
	return false;
}

static bool is_asking(const struct candidate *candidate)
{
	uint8_t asks = 0;

	array_for_each(const struct copy, copy, candidate->copies)
		if (copy->may_ask && !asks)
			remote_read(&candidate->remote,
				    copy->address + offsetof(struct control_block, is_asking),
				    &asks, sizeof(asks));
	return asks;
}

static enum look look(struct attacher *attacher, struct candidate *candidate)
{
	struct arena_context *context = &attacher->arenas->context;
	struct process *process = candidate->process;
	enum look next = LOOK_NEVER;
	struct remote *remote = &candidate->remote;
	int err;

	if (process->pid == getpid() || (!candidate->copies->len && process->libraries &&
					 process->libraries <= process->arenas))
		return LOOK_NEVER;
	/* It may join -G's cgroup later. */
	if (!tasks_watch_process(context->tasks, process->pid)) {
		process->was_queued = false;
		return is_starting(attacher, candidate) && !process->ended ? LOOK_SOON : LOOK_NEVER;
	}

	remote_close(remote);
	err = remote_open(remote, process->pid);
	if (err != -ESRCH && candidate->needs_search)
		search(attacher, candidate, remote);
	if (!err)
		next = visit_process(attacher, candidate, remote);
	else
		explain_unreached(attacher, candidate, err);
	if (!may_ask(candidate))
		remote_close(remote);
	return next;
}

/* A child that was forked before its parent had an arena or an offer needs its own. */
static bool needs_first_look(const struct attacher *attacher, const struct process *process)
{
	const struct process *parent = process->parent;

	if (process->was_queued || process->arenas)
		return false;
	if (process_unserved_ancestor(process, FORK_NS))
		return true;
	return attacher->target->cgroup_fd >= 0 && process->is_in_cgroup && !process->ended &&
	       !(parent && parent->is_in_cgroup);
}

static uint64_t new_since(const struct attacher *attacher, const struct process *process)
{
	if (!process->born)
		return attacher->now;
	return process->born > attacher->attached_at ? process->born : 0;
}

/* Release 0.1 shows itself only by its markers, which may come from a descendant. */
static void judge_unheard(struct attacher *attacher)
{
	for (unsigned int i = attacher->unheard->len; i-- > 0;) {
		struct process *process = attacher->unheard->pdata[i];

		if (!process->was_heard && process->references > 1 && !attacher->is_stopping)
			continue;
		if (!process->was_heard &&
		    (attacher->target->cgroup_fd < 0 || process->is_in_cgroup))
			name_process(
				attacher, process, "a program that is linked with this libperfmark",
				"its libperfmark is release 0.1, and it had no marker or could not reach markrec");
		process_unref(g_ptr_array_remove_index_fast(attacher->unheard, i));
	}
}

/* Each CPU has its own ring of records, so what came before now is complete only after a refresh. */
static void sweep(struct attacher *attacher)
{
	struct arena_context *context = &attacher->arenas->context;
	g_autoptr(GPtrArray) processes = NULL;

	context->refresh_all(context->data);
	judge_unheard(attacher);
	processes = tasks_processes(context->tasks);
	pointers_for_each(struct process, process, processes) {
		if (attacher->target->kind != TARGET_CPUS && process->ended < attacher->now &&
		    process_has_escaped(process))
			name_process(
				attacher, process, "sudo markrec -a, or -G",
				"perf stopped following it at an exec, as it does when a program gains privileges");
		else if (needs_first_look(attacher, process))
			enqueue(attacher, process, new_since(attacher, process));
	}
}

/* Has the programs that wait for an answer looked at. Returns whether any may ask. */
static bool find_askers(struct attacher *attacher)
{
	const bool is_due = attacher->now >= attacher->poll_at;
	uint64_t count = 0;

	pointers_for_each(struct candidate, candidate, attacher->candidates) {
		if (!may_ask(candidate))
			continue;
		count++;
		if (is_due && is_asking(candidate))
			candidate->next = LOOK_SOON;
	}
	if (is_due)
		attacher->poll_at = attacher->now + MIN(count * ASK_POLL_EACH_NS, ASK_POLL_MOST_NS);
	return count;
}

bool attacher_update(struct attacher *attacher, uint64_t now, bool sweeps)
{
	bool is_busy;

	attacher->now = now;
	is_busy = find_askers(attacher);
	if (sweeps)
		sweep(attacher);
	g_ptr_array_extend(attacher->candidates, attacher->newcomers, NULL, NULL);
	g_ptr_array_set_size(attacher->newcomers, 0);

	for (unsigned int i = attacher->candidates->len; i-- > 0;) {
		struct candidate *candidate = attacher->candidates->pdata[i];
		enum look next;

		if (candidate->next != LOOK_SOON && !sweeps)
			continue;
		candidate->next = LOOK_NEVER;
		next = look(attacher, candidate);
		candidate->next = MAX(candidate->next, next);
		is_busy |= candidate->next == LOOK_SOON || may_ask(candidate);
		if (candidate->next == LOOK_NEVER)
			candidate_free(g_ptr_array_remove_index_fast(attacher->candidates, i));
	}
	return is_busy || attacher->newcomers->len;
}

void attacher_start(struct attacher *attacher)
{
	struct arena_context *context = &attacher->arenas->context;
	g_autoptr(GPtrArray) processes = NULL;

	tasks_add_target(context->tasks);
	processes = tasks_processes(context->tasks);
	pointers_for_each(struct process, process, processes)
		if (!process->is_queued)
			enqueue(attacher, process, 0);
	attacher->attached_at = UINT64_MAX;
	attacher_update(attacher, clock_perf_now(), false);
	if (g_hash_table_size(attacher->keys))
		g_usleep(UNGUARDED_US);
	attacher->attached_at = clock_perf_now();
}

void attacher_stop(struct attacher *attacher)
{
	attacher->is_stopping = true;
	attacher_update(attacher, clock_perf_now(), true);
}

bool attacher_has_found_any(const struct attacher *attacher)
{
	return attacher->has_found_any;
}
