// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/sysfs.h"
#include "record/control.h"
#include "record/perf/multiplex.h"
#include "record/session_loop.h"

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

static int open_file(struct session_loop *loop)
{
	const struct record_options *options = loop->session.options;

	if (options->to_pipe)
		return writer_open_pipe(&loop->writer, STDOUT_FILENO, loop->session.header);
	if (options->keep.flight.size) {
		workload_take_snapshot_signal(&loop->workload);
		return outfile_check(options->output);
	}
	if (options->keep.rotation.is_wanted) {
		workload_take_snapshot_signal(&loop->workload);
		return outfile_check(options->output)				   ?:
			       outfile_create(&loop->file, options->output, false) ?:
			       rotation_open(&loop->rotation, &loop->writer,
					     &options->keep.rotation, &loop->file,
					     loop->session.header);
	}
	return outfile_create(&loop->file, options->output, options->live) ?:
		       writer_open_file(&loop->writer, loop->file.fd, options->output,
					loop->session.header);
}

static int begin(struct session_loop *loop)
{
	const struct record_options *options = loop->session.options;
	struct writer *writer = loop->writer;

	if (keep_is_wanted(&options->keep)) {
		loop->keep =
			keep_new(&options->keep, loop->session.header, writer, options->output);
		keep_rotate(loop->keep, loop->rotation);
		writer = keep_writer(loop->keep);
	}
	return session_begin(&loop->session, writer, loop->workload.pid) ?: writer_flush(writer);
}

int session_loop_prepare(struct session_loop *loop, const struct record_options *options,
			 const struct session_hooks *hooks, char **argv)
{
	struct session *session = &loop->session;
	int err;

	*loop = (struct session_loop){
		.workload = { .launch_fd = -1, .signal_fd = -1 },
		.file.fd = -1,
		.polls.fds = array_of(struct pollfd),
	};
	session_init(session, options, hooks, argv);
	err = options->control ? control_open(&loop->control, options->control) : 0;
	if (!err)
		err = session_open(session);
	if (!err) {
		g_auto(GStrv) variables = session_environment(session);

		err = workload_prepare(&loop->workload, options->command, variables,
				       options->to_pipe);
	}
	if (err)
		return err;

	raise_descriptor_limit();
	if (options->wait_all && !session->has_perf)
		workload_adopt_orphans(&loop->workload);
	/* The output is opened late, so that most errors leave an earlier recording untouched. */
	return session_prepare(session) ?: open_file(loop) ?: begin(loop);
}

int session_loop_start(struct session_loop *loop)
{
	const int err = workload_start(&loop->workload);

	if (!err)
		outfile_commit(&loop->file);
	return err;
}

static void report_growth(const struct session_loop *loop)
{
	const struct session_hooks *hooks = loop->session.hooks;

	if (loop->writer)
		hooks->file_grew(hooks->context, writer_stored(loop->writer).size);
}

static bool is_launch(const struct session_loop *loop)
{
	return loop->session.options->target.kind == TARGET_COMMAND;
}

static bool is_due(uint64_t deadline)
{
	return deadline && clock_perf_now() >= deadline;
}

static bool is_cut_short(struct session_loop *loop)
{
	if (is_due(loop->end_at))
		return true;
	if (is_launch(loop) || session_has_tasks(&loop->session))
		return false;
	note("the target has exited");
	loop->target_has_gone = true;
	return true;
}

static bool is_over(struct session_loop *loop)
{
	const struct workload *workload = &loop->workload;

	if (!workload->exited)
		return workload_overdue(workload);
	if (!loop->session.options->wait_all || workload->stop_signal)
		return true;
	return !workload->has_children && !session_has_tasks(&loop->session);
}

static void note_survivors(struct session_loop *loop)
{
	const struct workload *workload = &loop->workload;

	if (!workload->pid || loop->cut_short)
		return;

	if (!workload->exited) {
		note("the recording has ended; waiting for %s (pid %d) to exit", workload->name,
		     workload->pid);
	} else if (is_launch(loop) && !workload->stop_signal && session_has_tasks(&loop->session)) {
		note("%s has exited, and what it left running is no longer recorded",
		     workload->name);
		suggest("--wait-all to follow a daemon");
	}
}

/* Handles SIGUSR2, -D and --control. Returns true after the command "stop". */
static bool serve_requests(struct session_loop *loop)
{
	if (loop->workload.wants_snapshot) {
		loop->workload.wants_snapshot = false;
		session_drain(&loop->session);
		keep_trigger(loop->keep, TRIGGER_REQUEST);
	}
	if (is_due(loop->enable_at)) {
		loop->enable_at = 0;
		session_switch(&loop->session, NULL, true);
	}
	return loop->control && control_serve(loop->control, &loop->session, loop->keep);
}

/* A snapshot or a rotation may come at any time. Reading many threads' events is slow, so it is kept to 1%. */
static void measure_for_snapshots(struct session_loop *loop)
{
	const uint64_t began = clock_perf_now();

	if (began < loop->measure_at)
		return;
	multiplex_measure(&loop->session.evlist);
	loop->measure_at = began + MAX(NSEC_PER_SEC / 10, 100 * (clock_perf_now() - began));
}

static int step(struct session_loop *loop)
{
	struct poll_set *polls = &loop->polls;
	int err;

	poll_set_reset(polls);
	poll_set_add(polls, loop->workload.signal_fd);
	poll_set_until(polls, loop->workload.relay.due);
	poll_set_until(polls, loop->end_at);
	poll_set_until(polls, loop->enable_at);
	if (loop->control)
		control_add_fds(loop->control, polls);
	if (loop->keep && keep_is_busy(loop->keep))
		poll_set_limit(polls, 0);
	err = session_poll(&loop->session, polls);
	if (loop->session.options->keep.flight.size || loop->rotation)
		measure_for_snapshots(loop);
	if (loop->keep) {
		err = err ?: keep_update(loop->keep);
		loop->session.hooks->print_messages();
	}
	workload_update(&loop->workload);
	loop->cut_short = serve_requests(loop) || is_cut_short(loop);
	report_growth(loop);
	return err;
}

static enum trigger last_trigger(const struct session_loop *loop)
{
	if (is_launch(loop) && workload_has_crashed(&loop->workload))
		return TRIGGER_CRASH;
	return loop->target_has_gone ? TRIGGER_EXIT : TRIGGER_COUNT;
}

/* Each step runs, even if an earlier step failed. */
static int finish(struct session_loop *loop)
{
	const int session_err = session_finish(&loop->session);
	const int keep_err = loop->keep ? keep_finish(loop->keep, last_trigger(loop)) : 0;
	const int file_err = loop->writer ? writer_finish(loop->writer, &loop->file_size) : 0;

	mapped_files_finish(loop->session.evlist.drain.files);
	return session_err ?: keep_err ?: file_err;
}

int session_loop_run(struct session_loop *loop)
{
	int err = 0, finish_err;

	if (loop->session.options->delay_ns)
		loop->enable_at = clock_perf_now() + loop->session.options->delay_ns;
	if (loop->session.options->duration_ns)
		loop->end_at = clock_perf_now() + loop->session.options->duration_ns;
	else if (!loop->workload.pid)
		note("recording until Ctrl-C");
	loop->session.hooks->print_messages();

	while (!err && !loop->cut_short && !is_over(loop))
		err = step(loop);
	note_survivors(loop);
	finish_err = finish(loop);
	if (loop->control)
		control_finish(loop->control);
	if (loop->cut_short)
		workload_terminate(&loop->workload);
	report_growth(loop);
	return err ? err : finish_err;
}

int session_loop_release(struct session_loop *loop)
{
	const int err = outfile_close(&loop->file);

	g_array_unref(loop->polls.fds);
	control_free(loop->control);
	keep_free(loop->keep);
	writer_free(loop->writer);
	session_release(&loop->session);
	return err;
}
