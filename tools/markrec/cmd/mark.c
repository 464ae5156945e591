// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/parse.h"
#include "lib/mark_parent.h"

static const char help[] =
	"Usage: markrec mark [--value N] [--begin | --end] TEXT...\n"
	"\n"
	"Emit a marker as the shell that runs this command. If nobody records, do nothing.\n"
	"A span includes the work of the commands that the shell starts inside it.\n"
	"\n"
	"      --value N   the marker's number (default: 0)\n"
	"      --begin     open the span that the text names\n"
	"      --end       close it\n"
	"  -h, --help      print this help\n"
	"\n"
	"Example:\n"
	"  markrec -- sh -c 'markrec mark --begin build; make; markrec mark --end build'\n"
	"  markrec report --span build\n";

enum {
	OPTION_VALUE = 256,
	OPTION_BEGIN,
	OPTION_END,
};

struct mark {
	enum perfmark_kind kind;
	guint64 value;
};

static int parse_value(const char *text, guint64 *value)
{
	g_autofree char *number = g_strstrip(g_strdup(text));
	const bool is_hex = !g_ascii_strncasecmp(number, "0x", 2);

	if (g_ascii_string_to_unsigned(number + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0, G_MAXUINT64,
				       value, NULL))
		return 0;
	return fail(-EINVAL, "--value needs a whole number from 0 to 2^64 - 1, not '%s'", text);
}

static int choose_kind(struct mark *mark, enum perfmark_kind kind)
{
	if (mark->kind != PERFMARK_KIND_MARK && mark->kind != kind)
		return fail(-EINVAL, "a marker is either --begin or --end");
	mark->kind = kind;
	return 0;
}

static int take_option(struct mark *mark, int option, char *const *argv)
{
	switch (option) {
	case OPTION_VALUE:
		return parse_value(optarg, &mark->value);
	case OPTION_BEGIN:
		return choose_kind(mark, PERFMARK_KIND_BEGIN);
	case OPTION_END:
		return choose_kind(mark, PERFMARK_KIND_END);
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return option_refuse("mark", option, argv);
	}
}

static int parse_options(struct mark *mark, int argc, char **argv)
{
	static const struct option known[] = {
		{ "value", required_argument, NULL, OPTION_VALUE },
		{ "begin", no_argument, NULL, OPTION_BEGIN },
		{ "end", no_argument, NULL, OPTION_END },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, ":h", known, NULL)) != -1)
		err = take_option(mark, option, argv);
	if (err || optind < argc)
		return err;

	note("mark needs a text");
	suggest("markrec mark 'cache is warm'");
	return -EINVAL;
}

int cmd_mark(int argc, char **argv)
{
	struct mark mark = { .kind = PERFMARK_KIND_MARK };
	int err = parse_options(&mark, argc, argv);
	g_autofree char *text = NULL;

	if (err)
		return err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;

	text = g_strjoinv(" ", argv + optind);
	err = perfmark_emit_for_parent(mark.kind, mark.value, text);
	if (err == -EINVAL) {
		note("cannot emit the marker: the perfmark module is older than this markrec");
		suggest("sudo rmmod perfmark && sudo modprobe perfmark");
	} else if (err) {
		note("cannot emit the marker: %s", g_strerror(-err));
	}
	return err ? STATUS_ERROR : STATUS_OK;
}
