/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a session: launches the program, opens the output, and polls until the recording ends. */
#ifndef MARKREC_RECORD_SESSION_LOOP_H
#define MARKREC_RECORD_SESSION_LOOP_H

#include "perfdata/outfile.h"
#include "record/session.h"
#include "record/workload.h"

struct session_loop {
	struct session session;
	struct workload workload;
	struct outfile file;
	struct writer *writer; /* NULL with --flight */
	struct rotation *rotation; /* or NULL; the writer owns it */
	struct keep *keep; /* or NULL */
	struct control *control; /* or NULL */
	struct poll_set polls;
	uint64_t enable_at; /* on perf's clock, or 0 */
	uint64_t end_at; /* likewise */
	uint64_t measure_at; /* when multiplexing is next measured */
	bool target_has_gone;
	bool cut_short; /* the recording ends for a reason other than the command's exit */
	uint64_t file_size;
};

/* Does all that can fail before the program starts. session_loop_release() must always follow. */
int session_loop_prepare(struct session_loop *loop, const struct record_options *options,
			 const struct session_hooks *hooks, char **argv);

/* Lets the program exec. Only if that works does the output replace an earlier recording. */
int session_loop_start(struct session_loop *loop);

/* Records until the end, and completes the file. The program may still be running afterwards. */
int session_loop_run(struct session_loop *loop);

/* Returns an error if the file cannot be closed. */
int session_loop_release(struct session_loop *loop);

#endif
