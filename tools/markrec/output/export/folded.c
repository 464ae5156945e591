// SPDX-License-Identifier: GPL-2.0
/*
 * A line for each stack: the spans and then the frames, outermost first, and a count. That is of the
 * samples; or, if their periods differ, of the events that the samples stand for.
 */
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/escape.h"
#include "output/export/export.h"

#define NO_SPAN "[no span]"

/* A chain of nested spans, by name. */
struct nest {
	union {
		struct key key;
		struct {
			const struct name *name;
			const struct nest *outer;
		};
	};
};

struct line {
	union {
		struct key key;
		struct {
			const struct nest *nest;
			const struct stack *stack;
		};
	};
	uint64_t count;
};

struct exporter {
	const struct selection *selection;
	struct intern_set nests;
	struct intern_set lines;
	GPtrArray *path;
};

static void on_sample(void *context, const struct record *sample, const struct stack *stack,
		      struct span_context where)
{
	struct exporter *exporter = context;
	const struct selection *selection = exporter->selection;
	struct instance *inner = selection_innermost(selection, where);
	const struct nest *nest = NULL;
	struct line *line;

	if (!selection_is_all(selection) && !selection_around_context(selection, where))
		return;

	g_ptr_array_set_size(exporter->path, 0);
	for (; inner && (!selection->span || instance_within(inner, selection->span));
	     inner = inner->parent)
		g_ptr_array_add(exporter->path, (void *)inner->name);
	for (unsigned int i = exporter->path->len; i-- > 0;)
		nest = intern_set_get(&exporter->nests,
				      KEY(g_ptr_array_index(exporter->path, i), nest));

	line = intern_set_get(&exporter->lines, KEY(nest, stack));
	line->count += selection->trace->prescan.mean_period > 0 ? sample->period : 1;
}

static bool is_number(const char *text)
{
	while (*text == '.' || g_unichar_isdigit(g_utf8_get_char(text)))
		text = g_utf8_next_char(text);
	return !*text;
}

/* Whether flamegraph.pl, or a reader that follows it, would take the character for syntax. */
static bool is_syntax(const char *name, const char *at)
{
	const gunichar character = g_utf8_get_char(at);

	/* Readers trim names, and take a last number for the first count of a differential graph. */
	if (g_unichar_isspace(character))
		return at == name || is_number(g_utf8_next_char(at));
	/* A comment, and the separators between stacks. */
	if (at == name && (*at == '#' || !strcmp(at, "-") || !strcmp(at, "--")))
		return true;
	/* An annotation such as _[k], which chooses a colour and is removed. */
	if (*at == '[')
		return at > name && at[-1] == '_' && at[1] && strchr("kwij", at[1]) &&
		       !strcmp(at + 2, "]");
	/* XML allows neither of the last two. */
	return *at == ';' || character == 0xfffe || character == 0xffff;
}

/* The format has no quoting, so its syntax is escaped like a control character. */
static void prepend_frame(GString *line, const char *text, size_t len)
{
	g_autofree char *name = g_malloc(len * ESCAPE_GROWTH + 1);
	g_autoptr(GString) frame = g_string_new(len ? NULL : "(no text)");

	*escape_text(name, text, len) = '\0';
	for (const char *at = name; *at;) {
		const bool escapes = is_syntax(name, at);

		for (const char *end = g_utf8_next_char(at); at < end; at++)
			if (escapes)
				g_string_append_printf(frame, "\\x%02x", (uint8_t)*at);
			else
				g_string_append_c(frame, *at);
	}
	if (line->len)
		g_string_append_c(frame, ';');
	g_string_prepend(line, frame->str);
}

static char *line_text(const struct line *line)
{
	GString *text = g_string_new(NULL);

	for (const struct stack *stack = line->stack; stack; stack = stack->caller) {
		const struct name *label = stack->function->label;

		prepend_frame(text, label->text, label->len);
	}
	for (const struct nest *nest = line->nest; nest; nest = nest->outer)
		prepend_frame(text, nest->name->text, nest->name->len);
	if (!line->nest)
		prepend_frame(text, NO_SPAN, strlen(NO_SPAN));
	return g_string_free(text, FALSE);
}

static gboolean put_line(void *text, void *count, void *sink)
{
	sink_printf(sink, "%s %" G_GUINT64_FORMAT, (const char *)text, *(const uint64_t *)count);
	sink_end_line(sink);
	return FALSE;
}

static int text_compare(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
	return strcmp(left, right);
}

int export_folded(struct sink *sink, const struct selection *selection)
{
	struct trace *trace = selection->trace;
	g_autoptr(GTree) sorted = g_tree_new_full(text_compare, NULL, g_free, NULL);
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	struct exporter exporter = { selection, .path = path };
	int err;

	intern_set_init(&exporter.nests, sizeof(struct nest), g_free);
	intern_set_init(&exporter.lines, sizeof(struct line), g_free);
	err = trace_replay(trace, &(struct observer){ &exporter, NEED_STACKS, .sample = on_sample },
			   1);

	/* Two functions may have the same name, so lines are merged by their text. */
	pointers_for_each(struct line, line, exporter.lines.all) {
		char *text = line_text(line);
		const uint64_t *before = g_tree_lookup(sorted, text);

		line->count += before ? *before : 0;
		g_tree_insert(sorted, text, &line->count);
	}
	g_tree_foreach(sorted, put_line, sink);
	if (!g_tree_nnodes(sorted))
		note("there are no stacks to fold: %s",
		     trace->prescan.samples ? "no sample is in that part of the recording" :
					      "the recording has no samples");
	intern_set_release(&exporter.nests);
	intern_set_release(&exporter.lines);
	return err;
}
