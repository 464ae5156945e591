// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/clock.h"
#include "base/shell_quote.h"
#include "output/report/show_command.h"

static void append_word(GString *command, const char *before, const char *word)
{
	g_autofree char *quoted = word ? shell_quote_if_needed(word) : NULL;

	if (quoted)
		g_string_append_printf(command, " %s%s", before, quoted);
}

char *show_command(const struct trace *trace, const struct name *name,
		   const struct value_index *index, uint64_t value, uint64_t start)
{
	GString *command;

	/* A token does not lead to the span in the recording. */
	if (trace->file.redactor)
		return NULL;

	command = g_string_new("markrec show");
	append_word(command, "-i ", trace->given_input);
	append_word(command, "-e ", trace->given_event);
	/* The index has not seen the instances that fail a filter. */
	if (filter_is_set(&trace->filter) || !value_index_leads_to(index, value, start))
		g_string_append_printf(command, " --start %" PRIu64 ".%09" PRIu64,
				       start / NSEC_PER_SEC, start % NSEC_PER_SEC);
	append_word(command, name->text[0] == '-' ? "-- " : "", name->text);
	g_string_append_printf(command, " %" PRIu64, value);
	return g_string_free(command, FALSE);
}
