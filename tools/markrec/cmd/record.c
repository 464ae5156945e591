// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/parse.h"
#include "cmd/record_control.h"
#include "cmd/record_options.h"
#include "cmd/record_summary.h"
#include "host/sysfs.h"
#include "output/script/live.h"
#include "perfdata/outfile.h"
#include "record/workload.h"

struct recording {
	const struct record_options *options;
	struct workload workload;
	struct header *header;
	struct capture *capture;
	struct outfile file;
	struct writer *writer; /* NULL with --flight */
	struct keep *keep; /* or NULL */
	struct live *live;
	struct control *control; /* or NULL */
	struct controlled controlled;
	struct poll_set polls;
	/* On perf's clock, or 0. */
	uint64_t enable_at;
	uint64_t end_at;
	bool told_to_stop;
	bool target_has_gone;
	bool cut_short;
	uint64_t size;
};

/* Every event takes a descriptor on every CPU. The program, forked already, keeps its limit. */
static void raise_descriptor_limit(void)
{
	const rlim_t most = (rlim_t)sysctl_read("fs/nr_open", 0);
	struct rlimit limit = { most, most };

	/* Only a privileged user may raise the hard limit. */
	if ((!most || setrlimit(RLIMIT_NOFILE, &limit)) && !getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int open_file(struct recording *recording)
{
	const struct record_options *options = recording->options;

	if (options->to_pipe)
		return writer_open_pipe(&recording->writer, STDOUT_FILENO, recording->header);
	if (options->keep.flight.size) {
		workload_take_snapshot_signal(&recording->workload);
		return outfile_check(options->output);
	}
	return outfile_create(&recording->file, options->output, options->live) ?:
		       writer_open_file(&recording->writer, recording->file.fd, options->output,
					recording->header);
}

static int begin(struct recording *recording)
{
	const struct record_options *options = recording->options;
	struct writer *drain = recording->writer;

	if (keep_is_wanted(&options->keep)) {
		recording->keep = keep_new(&options->keep, recording->header, recording->writer,
					   options->output);
		drain = keep_writer(recording->keep);
	}
	recording->controlled = (struct controlled){ recording->control, recording->capture,
						     recording->header, recording->keep, false };
	return capture_begin(recording->capture, drain, recording->workload.pid) ?:
		       writer_flush(drain);
}

/* All that can fail before the program starts. The output comes last, to spare an earlier one. */
static int prepare(struct recording *recording)
{
	const struct record_options *options = recording->options;
	int err = options->control ? control_open(&recording->control, options->control) : 0;

	if (!err)
		err = capture_new(&recording->capture, &options->capture, recording->header);
	if (!err) {
		g_auto(GStrv) variables = capture_environment(recording->capture);

		err = workload_prepare(&recording->workload, options->command, variables,
				       options->to_pipe);
	}
	if (err)
		return err;

	raise_descriptor_limit();
	if (options->wait_all && !capture_sees_all_tasks(recording->capture))
		workload_adopt_orphans(&recording->workload);
	return capture_prepare(recording->capture) ?: open_file(recording) ?: begin(recording);
}

static void start_live(struct recording *recording)
{
	const struct infile file = {
		.name = recording->options->output,
		.fd = recording->file.fd,
		.header = recording->header,
		.data.offset = writer_data(recording->writer).offset,
	};

	recording->live = live_start(&file, STDOUT_FILENO);
}

static void advance_live(const struct recording *recording)
{
	if (recording->live)
		live_advance(recording->live, writer_data(recording->writer).size);
}

static bool is_launch(const struct recording *recording)
{
	return recording->options->capture.target.kind == TARGET_COMMAND;
}

static bool is_due(uint64_t deadline)
{
	return deadline && clock_perf_now() >= deadline;
}

/* Whether it ends for a reason that has nothing to do with the command. */
static bool is_cut_short(struct recording *recording)
{
	if (recording->told_to_stop || is_due(recording->end_at))
		return true;
	if (is_launch(recording) || capture_has_tasks(recording->capture))
		return false;
	note("the target has exited");
	recording->target_has_gone = true;
	return true;
}

static bool is_over(struct recording *recording)
{
	const struct workload *workload = &recording->workload;

	if (!workload->exited)
		return workload_overdue(workload);
	if (!recording->options->wait_all || workload->stop_signal)
		return true;
	return !workload->has_children && !capture_has_tasks(recording->capture);
}

static void note_survivors(struct recording *recording)
{
	const struct workload *workload = &recording->workload;

	if (!workload->pid || recording->cut_short)
		return;

	if (!workload->exited) {
		note("the recording has ended; waiting for %s (pid %d) to exit", workload->name,
		     workload->pid);
	} else if (is_launch(recording) && !workload->stop_signal &&
		   capture_has_tasks(recording->capture)) {
		note("%s has exited, and what it left running is no longer recorded",
		     workload->name);
		suggest("--wait-all to follow a daemon");
	}
}

static void obey(struct recording *recording)
{
	if (recording->workload.wants_snapshot) {
		recording->workload.wants_snapshot = false;
		capture_drain(recording->capture);
		keep_trigger(recording->keep, TRIGGER_REQUEST);
	}
	if (is_due(recording->enable_at)) {
		recording->enable_at = 0;
		capture_switch(recording->capture, NULL, true);
	}
	if (recording->control)
		recording->told_to_stop = record_control_serve(&recording->controlled);
}

static int step(struct recording *recording)
{
	struct poll_set *polls = &recording->polls;
	int err;

	poll_set_reset(polls);
	poll_set_add(polls, recording->workload.signal_fd);
	poll_set_until(polls, recording->end_at);
	poll_set_until(polls, recording->enable_at);
	if (recording->control)
		control_add_fds(recording->control, polls);
	if (recording->keep && keep_is_busy(recording->keep))
		poll_set_limit(polls, 0);
	err = capture_poll(recording->capture, polls);
	if (recording->keep) {
		err = err ?: keep_update(recording->keep);
		messages_print();
	}
	workload_update(&recording->workload);
	obey(recording);
	advance_live(recording);
	recording->cut_short = is_cut_short(recording);
	return err;
}

static enum trigger last_trigger(const struct recording *recording)
{
	if (is_launch(recording) && workload_has_crashed(&recording->workload))
		return TRIGGER_CRASH;
	return recording->target_has_gone ? TRIGGER_EXIT : TRIGGER_COUNT;
}

/* Each step runs, whatever became of the one before. */
static int finish(struct recording *recording)
{
	const int of_capture = capture_finish(recording->capture);
	const int of_keep =
		recording->keep ? keep_finish(recording->keep, last_trigger(recording)) : 0;
	const int of_file =
		recording->writer ? writer_finish(recording->writer, &recording->size) : 0;

	return of_capture ?: of_keep ?: of_file;
}

static int run(struct recording *recording)
{
	int err = 0, unfinished;

	outfile_commit(&recording->file);
	if (recording->options->live)
		start_live(recording);

	if (recording->options->delay_ns)
		recording->enable_at = clock_perf_now() + recording->options->delay_ns;
	if (recording->options->duration_ns)
		recording->end_at = clock_perf_now() + recording->options->duration_ns;
	else if (!recording->workload.pid)
		note("recording until Ctrl-C");
	messages_print();

	while (!err && !recording->cut_short && !is_over(recording))
		err = step(recording);
	note_survivors(recording);
	unfinished = finish(recording);
	if (recording->told_to_stop || recording->controlled.awaits_snapshot)
		control_acknowledge(recording->control);
	if (recording->cut_short)
		workload_terminate(&recording->workload);
	advance_live(recording);
	return err ? err : unfinished;
}

static void finish_live(struct recording *recording)
{
	/* The file is safe by now, so a signal may cut short a long backlog of output. */
	pthread_sigmask(SIG_UNBLOCK, &recording->workload.handled, NULL);
	live_finish(recording->live);
}

static int record(struct recording *recording)
{
	int err = prepare(recording), status;
	bool started = false;

	messages_print();
	if (!err)
		started = !workload_start(&recording->workload);
	if (started)
		err = run(recording);

	messages_print();
	status = workload_finish(&recording->workload);
	if (recording->live)
		finish_live(recording);
	if (started && !err) {
		const char *output = recording->options->output;

		record_summary_counts(capture_totals(recording->capture), recording->header,
				      recording->keep);
		if (recording->file.path)
			record_summary_file(output, recording->size);
		if (recording->file.path || (recording->keep && keep_snapshots(recording->keep)))
			record_summary_next(output);
	}
	return err ? STATUS_RECORD_ERROR : status;
}

int cmd_record(int argc, char **argv)
{
	struct record_options options;
	struct recording recording = {
		.options = &options,
		.workload = { .launch_fd = -1, .signal_fd = -1 },
		.file.fd = -1,
		.polls.fds = array_of(struct pollfd),
	};
	const int err = record_options_parse(&options, argc, argv);
	int status = err == OPTIONS_DONE ? STATUS_OK : STATUS_RECORD_ERROR;

	if (!err) {
		recording.header = header_new();
		recording.header->by_markrec = true;
		recording.header->command = g_strdupv(argv);
		if (options.keep.keep_slow)
			header_set_keep_rules(recording.header, options.keep.keep_slow);
		status = record(&recording);
	}

	if (outfile_close(&recording.file))
		status = STATUS_RECORD_ERROR;
	g_array_unref(recording.polls.fds);
	control_free(recording.control);
	keep_free(recording.keep);
	writer_free(recording.writer);
	capture_free(recording.capture);
	header_free(recording.header);
	record_options_release(&options);
	return status;
}
