// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "record/probes/spec.h"

#define MAX_SPEC_LEN 4096

#define WORD G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
#define KEY_CHARACTERS WORD ".-"

#define complain(spec, why, ...) note("cannot use %s: " why, (spec)->option, ##__VA_ARGS__)
#define refuse(...) (complain(__VA_ARGS__), -EINVAL)

static void arg_clear(void *data)
{
	const struct probe_arg *arg = data;

	g_free(arg->key);
	g_free(arg->source);
}

static void spec_free(void *data)
{
	struct probe_spec *spec = data;

	g_free(spec->option);
	g_free(spec->name);
	g_free(spec->file);
	g_free(spec->points[SIDE_BEGIN].name);
	g_free(spec->points[SIDE_END].name);
	g_array_unref(spec->args);
	g_free(spec);
}

static bool skip_prefix(char **text, const char *prefix)
{
	const bool has_it = !g_ascii_strncasecmp(*text, prefix, strlen(prefix));

	*text += has_it ? strlen(prefix) : 0;
	return has_it;
}

/* Ends the text at the separator, and returns what follows it; or NULL without one. */
static char *cut_at(char *separator, size_t len)
{
	if (!separator)
		return NULL;
	*separator = '\0';
	return g_strstrip(separator + len);
}

/* A C++ name has commas and dots of its own, inside its brackets. */
static char *find_outside_brackets(char *text, const char *separator)
{
	for (int depth = 0; *text; text++) {
		if (depth <= 0 && g_str_has_prefix(text, separator))
			return text;
		depth += !!strchr("(<[{", *text) - !!strchr(")>]}", *text);
	}
	return NULL;
}

/* Finds the comma before the first KEY=. Brackets are no guide here, because of operator<. */
static char *find_arguments(char *text)
{
	for (char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ',')) {
		const char *key = comma + 1 + strspn(comma + 1, " \t");
		const char *after = key + strspn(key, KEY_CHARACTERS);

		if (after[strspn(after, " \t")] == '=')
			return comma;
	}
	return NULL;
}

/* The = of operator==, operator+= and their like is no separator. */
static char *find_name_end(char *text)
{
	char *equals = strchr(text, '=');
	const char *word = equals ? g_strrstr_len(text, equals - text, "operator") : NULL;

	if (!word)
		return equals;
	word += strlen("operator");
	return word + strspn(word, " +-*/%^&|!<>") == equals ? NULL : equals;
}

static bool is_tracepoint(const char *text)
{
	const char *colon = text + strspn(text, WORD "-*?");

	return *colon == ':' && colon[1] != ':';
}

static int parse_point(struct probe_spec *spec, char *text, enum probe_side side)
{
	const struct probe_point *begin = &spec->points[SIDE_BEGIN];
	struct probe_point *point = &spec->points[side];
	const bool is_end = side == SIDE_END;
	const char *colon =
		is_end && begin->kind != POINT_FUNCTION ? strchr(begin->name, ':') : NULL;

	g_strstrip(text);
	if (is_tracepoint(text) && skip_prefix(&text, "usdt:")) {
		point->kind = POINT_USDT;
		colon = begin->kind == POINT_USDT ? colon : NULL;
	} else if (is_end && begin->kind == POINT_USDT) {
		point->kind = POINT_USDT;
	} else if (is_tracepoint(text) || colon) {
		point->kind = POINT_TRACEPOINT;
		skip_prefix(&text, "tracepoint:");
	}
	if (!*text)
		return refuse(spec, "it names no function, USDT probe or tracepoint%s",
			      is_end ? " after the .." : "");

	/* The end of a pair has the provider or the system of its begin. */
	point->name = colon && !strchr(text, ':') ?
			      g_strdup_printf("%.*s%s", (int)(colon + 1 - begin->name), begin->name,
					      text) :
			      g_strdup(text);
	return 0;
}

static const char *short_name(const struct probe_point *point)
{
	const char *colon = point->kind == POINT_FUNCTION ? NULL : strrchr(point->name, ':');

	return colon ? colon + 1 : point->name;
}

/* query__start..query__done is "query". */
static char *pair_name(const struct probe_spec *spec)
{
	const char *begin = short_name(&spec->points[SIDE_BEGIN]);
	const char *end = short_name(&spec->points[SIDE_END]);
	const char *last = g_strrstr(begin, "__");

	if (last && last > begin && !strncmp(begin, end, (size_t)(last - begin) + 2))
		return g_strndup(begin, (size_t)(last - begin));
	return g_strconcat(begin, "..", end, NULL);
}

/* Recognises how bpftrace and perf name a probe, and says how it is named here. */
static int check_foreign_syntax(const struct probe_spec *spec, const char *text)
{
	static const struct {
		const char *pattern;
		const char *why;
		const char *remedy;
	} forms[] = {
		{ "^(?:(?:uprobe|uretprobe|ur?):([^:]+)|(\\.{0,2}/[^:]+)):([^:].*)",
		  "the file comes last, and a span has its own probes on the returns",
		  "\\3@\\1\\2" },
		{ "^usdt:([^:]*/[^:]*):(.+)", "the file comes last", "usdt:\\2@\\1" },
		{ "^(?:kprobe|kretprobe|kr?|fentry|fexit):(\\w+)$",
		  "a kernel function must be made into tracepoints first",
		  "perf probe -a \\1 -a \\1%return, and then --span probe:\\1..\\1__return" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autoptr(GRegex) regex = g_regex_new(forms[i].pattern, G_REGEX_RAW, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		g_autofree char *remedy = NULL;

		if (!g_regex_match(regex, text, 0, &match))
			continue;
		remedy = g_match_info_expand_references(match, forms[i].remedy, NULL);
		complain(spec, "%s", forms[i].why);
		suggest("%s", remedy);
		return -EINVAL;
	}
	return 0;
}

static int parse_what(struct probe_spec *spec, char *text, bool is_mark)
{
	char *end = cut_at(find_outside_brackets(text, ".."), 2);
	int err = parse_point(spec, text, SIDE_BEGIN);

	if (err)
		return err;
	if (is_mark && end) {
		complain(spec, "a marker has one point, and not two");
		suggest("--span");
		return -EINVAL;
	}
	if (!is_mark && !end && spec->points[SIDE_BEGIN].kind != POINT_FUNCTION) {
		complain(spec, "a span needs two such points, and this is one");
		suggest("BEGIN..END, or --mark; for a function in a file, FUNCTION@FILE");
		return -EINVAL;
	}
	spec->shape = is_mark ? SHAPE_MARK : end ? SHAPE_PAIR : SHAPE_CALL;
	if (!end)
		return 0;
	if (find_outside_brackets(end, "..") || *end == '.')
		return refuse(spec, "a pair is BEGIN..END, with two dots once");

	err = parse_point(spec, end, SIDE_END);
	if (!err && !spec->name)
		spec->name = pair_name(spec);
	return err;
}

static int parse_type(const struct probe_spec *spec, const char *type, struct probe_arg *arg)
{
	const char sign = g_ascii_tolower(*type);
	guint64 bits;

	if (!g_ascii_strcasecmp(type, "str") || !g_ascii_strcasecmp(type, "string")) {
		arg->is_text = true;
		return arg->use == ARG_LABEL ? 0 : refuse(spec, "%s= needs a number", arg->key);
	}
	if ((sign != 's' && sign != 'u') ||
	    !g_ascii_string_to_unsigned(type + 1, 10, 8, 64, &bits, NULL) || bits & (bits - 1))
		return refuse(spec, "a type is str, or one of s8 to s64 and u8 to u64, not '%s'",
			      type);
	arg->size = (uint8_t)(bits / 8);
	arg->is_signed = sign == 's';
	return 0;
}

static int add_arg(struct probe_spec *spec, const char *key, char *text, enum probe_side side)
{
	const enum arg_use use = !strcmp(key, "id")    ? ARG_ID :
				 !strcmp(key, "value") ? ARG_VALUE :
							 ARG_LABEL;
	char *colon = strrchr(text, ':');
	const char *type = colon && colon > text && colon[-1] == ':' ? NULL : cut_at(colon, 1);
	struct probe_arg *arg;

	g_strstrip(text);
	if (skip_prefix(&text, "end."))
		side = SIDE_END;
	else if (skip_prefix(&text, "begin."))
		side = SIDE_BEGIN;
	g_array_append_vals(
		spec->args,
		&(struct probe_arg){ use, side, g_strdup(key), .source = g_strdup(text) }, 1);
	arg = array_at(struct probe_arg, spec->args, spec->args->len - 1);

	if (!*text || text[strspn(text, WORD ":.")]) {
		complain(spec, "%s= needs argN, ret, a variable or a field, not '%s'", key, text);
		suggest("%s=arg0 for a number, or %s=arg0:str for a text", key, key);
		return -EINVAL;
	}
	if (side == SIDE_END && spec->shape == SHAPE_MARK)
		return refuse(spec, "a marker has no end to read %s at", key);
	return type ? parse_type(spec, type, arg) : 0;
}

static int add_id(struct probe_spec *spec, char *text)
{
	const char *other = cut_at(strstr(text, ".."), 2);
	g_autofree char *at_end = g_strdup(other ? other : text);

	spec->is_async = true;
	if (spec->shape == SHAPE_MARK)
		return refuse(spec, "id= makes an async span, so it is for --span");
	if (spec->shape == SHAPE_CALL && other)
		return refuse(spec, "a function's id= is read once, at its entry");
	if (g_str_has_prefix(text, "end.") || g_str_has_prefix(at_end, "begin."))
		return refuse(spec, "id= is ARG for both sides, or ARG..ARG for each in turn");
	return add_arg(spec, "id", text, SIDE_BEGIN) ?:
		       spec->shape == SHAPE_PAIR     ? add_arg(spec, "id", at_end, SIDE_END) :
						       0;
}

static int parse_arg(struct probe_spec *spec, char *key)
{
	char *text = cut_at(strchr(key, '='), 1);

	g_strstrip(key);
	if (!text || !*key || key[strspn(key, KEY_CHARACTERS)] || strlen(key) > MAX_PROBE_NAME)
		return refuse(spec, "each comma needs KEY=ARG after it, as in ,sql=arg0:str");
	array_for_each(const struct probe_arg, earlier, spec->args)
		if (!strcmp(earlier->key, key))
			return refuse(spec, "it has %s= twice", key);
	if (spec->args->len >= MAX_PROBE_ARGS)
		return refuse(spec, "it has more than %d keys", MAX_PROBE_ARGS);
	return strcmp(key, "id") ? add_arg(spec, key, text, SIDE_EITHER) : add_id(spec, text);
}

static int parse_args(struct probe_spec *spec, char *text)
{
	int err = 0;

	for (char *item; !err && (item = strsep(&text, ","));)
		err = parse_arg(spec, item);
	array_for_each(const struct probe_arg, arg, spec->args)
		if (!err && arg->use == ARG_VALUE && spec->is_async)
			return refuse(spec, "an async span's value is its id, so it has no value=");
	return err;
}

static int parse_spec(struct probe_spec *spec, char *text, bool is_mark)
{
	char *args = cut_at(find_arguments(text), 1);
	char *what = cut_at(find_name_end(text), 1);
	char *file;

	if (what) {
		spec->name = g_strdup(g_strstrip(text));
		if (!*spec->name || strlen(spec->name) > MAX_PROBE_NAME)
			return refuse(spec, "the name before the = needs 1 to %d bytes",
				      MAX_PROBE_NAME);
	}
	what = what ? what : text;
	file = cut_at(strchr(what, '@'), 1);
	if (file && !*file)
		return refuse(spec, "the @ needs a file after it");
	if (find_outside_brackets(what, ","))
		return refuse(spec, "each comma needs KEY=ARG after it, as in ,sql=arg0:str");
	spec->file = g_strdup(file);
	return check_foreign_syntax(spec, what)	       ?:
		       parse_what(spec, what, is_mark) ?:
							 parse_args(spec, args);
}

int probe_specs_add(GPtrArray **specs, const char *text, bool is_mark)
{
	const char *option = is_mark ? "--mark" : "--span";
	g_autofree char *copy = NULL;
	struct probe_spec *spec;

	if (strlen(text) > MAX_SPEC_LEN)
		return fail(-E2BIG, "%s takes at most %d bytes", option, MAX_SPEC_LEN);
	if (!*specs)
		*specs = g_ptr_array_new_with_free_func(spec_free);
	if ((*specs)->len == MAX_PROBE_SPECS)
		return fail(-E2BIG, "--span and --mark can be given at most %d times together",
			    MAX_PROBE_SPECS);

	copy = g_strstrip(g_strdup(text));
	spec = g_new0(struct probe_spec, 1);
	spec->option = g_strdup_printf("%s '%s'", option, copy);
	spec->args = array_of(struct probe_arg);
	g_array_set_clear_func(spec->args, arg_clear);
	g_ptr_array_add(*specs, spec);
	return parse_spec(spec, copy, is_mark);
}

int probe_arg_check_side(const struct probe_spec *spec, const struct probe_arg *arg,
			 enum probe_side side)
{
	if (arg->use != ARG_VALUE || side == SIDE_BEGIN)
		return 0;
	complain(spec, "a span gets its value as it begins, and %s is known only at its end",
		 arg->source);
	suggest("a label, such as result=%s", arg->source);
	return -EINVAL;
}

bool probe_arg_index(const struct probe_arg *arg, unsigned int *index)
{
	guint64 number;

	if (g_ascii_strncasecmp(arg->source, "arg", 3) != 0 ||
	    !g_ascii_string_to_unsigned(arg->source + 3, 10, 0, UINT16_MAX, &number, NULL))
		return false;
	*index = (unsigned int)number;
	return true;
}
