/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source of markers: the module (module_source.c), the shared-memory rings (shm/) or probes
 * (probes/). To add one, embed a struct marker_source, write each marker through its marker_writer,
 * and create the source in session_open(), which runs before the program is forked.
 */
#ifndef MARKREC_RECORD_MARKER_SOURCE_H
#define MARKREC_RECORD_MARKER_SOURCE_H

#include "record/marker_writer.h"
#include "record/poll_set.h"
#include "record/totals.h"

struct evlist;
struct marker_source;

/* In the order of their calls. open, pause, finish and free are required; the rest may be NULL. */
struct marker_source_ops {
	/* Adds any perf events that the source needs to the evlist, which opens and drains them. */
	int (*open)(struct marker_source *source, struct evlist *evlist);
	/* Takes a sample of one of those events. */
	void (*take_sample)(struct marker_source *source, const struct sample_head *sample);
	/* Samples of those events may be missing between these two times. A drain follows. */
	void (*see_loss)(struct marker_source *source, uint64_t from, uint64_t until);

	/* The events are open, and a launched command has yet to exec. */
	void (*start)(struct marker_source *source);

	/* For a source with buffers of its own: what to sleep on, and a pass over the buffers. */
	void (*add_fds)(struct marker_source *source, struct poll_set *polls);
	void (*drain)(struct marker_source *source);
	/* Returns a time such that no older marker is still to come. */
	uint64_t (*watermark)(struct marker_source *source);

	void (*pause)(struct marker_source *source, bool paused);
	/* Whether a task that has marked is alive. Asked only where perf events are forbidden. */
	bool (*has_tasks)(struct marker_source *source);

	/* Tells the programs to stop marking. A drain follows. */
	void (*stop)(struct marker_source *source);
	/* After evlist_finish(): completes out's counts, and adds to totals->markers_emitted. */
	void (*finish)(struct marker_source *source, struct record_totals *totals);
	void (*free)(struct marker_source *source);
};

struct marker_source {
	const struct marker_source_ops *ops;
	struct marker_writer out; /* set by the session before open, except for its writer */
	/* A variable for the launched program's environment, or NULL. */
	const char *env_name;
	const char *env_value;
};

#endif
