// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/view.h"

#define MAX_WARNINGS_COPIED 20

void view_output_begin(struct view_output *output, const struct reader_options *options,
		       const char *stem)
{
	output->options = options;
	output->path = g_strdup(reader_options_path(options));
	results_open(&output->sink, -1);
	document_init(&output->document, options->format, &output->sink);
	if (!options->output && document_includes(&output->document, CONTENT_PLOTS) &&
	    isatty(STDOUT_FILENO))
		output->path = g_strconcat(stem, ".html", NULL);
}

static int view_output_connect(struct view_output *output)
{
	if (output->sink.fd < 0)
		output->sink.fd = results_create(output->path);
	return MIN(output->sink.fd, 0);
}

/* Whoever is sent a page does not see standard error. */
static void copy_warnings(struct document *document)
{
	g_autoptr(GPtrArray) texts = diagnostic_statements();

	for (unsigned int i = 0; i < MIN(texts->len, MAX_WARNINGS_COPIED); i++)
		document_note(document, "markrec: %s", (const char *)g_ptr_array_index(texts, i));
	if (texts->len > MAX_WARNINGS_COPIED)
		document_note(document, "markrec gave %u more warnings.",
			      texts->len - MAX_WARNINGS_COPIED);
}

int view_output_end(struct view_output *output, int err)
{
	if (err == -ENOENT && output->options->trace.redactor)
		suggest("the same command without --redact, which shows names in place of tokens");
	err = err ?: view_output_connect(output);
	if (!err && document_includes(&output->document, CONTENT_PLOTS))
		copy_warnings(&output->document);
	if (!err)
		document_finish(&output->document);
	document_release(&output->document);
	err = results_close(&output->sink, err);
	err = results_finish(output->sink.fd, output->path, err);
	if (output->path && !output->options->output && !err)
		note("wrote %s", output->path);
	g_free(output->path);
	return err;
}

int view_run(const struct reader_options *options, view_fn *view, const void *context, bool streams)
{
	struct view_output output;
	struct trace trace;
	int err;

	view_output_begin(&output, options,
			  strcmp(options->input, "-") != 0 ? options->input : DEFAULT_FILE);
	progress_line_start(streams && !output.path);
	err = reader_options_open(options, options->input, &trace);
	if (!err && streams)
		err = view_output_connect(&output);
	err = view_output_end(&output, err ?: view(&output.document, &trace, context));
	if (!err && trace.is_damaged)
		err = -EINVAL;
	trace_close(&trace);
	return err;
}
