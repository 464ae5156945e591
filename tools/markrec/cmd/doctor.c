// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/parse.h"
#include "doctor/checks.h"
#include "output/style.h"

#define NAME_WIDTH 13
#define HEALTH_WIDTH 9

static const char help[] =
	"Usage: markrec doctor\n"
	"\n"
	"Check what this user can record here, and print the fix for whatever is in the way.\n"
	"It changes nothing.\n"
	"\n"
	"  -h, --help   print this help\n"
	"\n"
	"Exit status: 0 if all is ok or only limited, 1 if a check failed, 2 a wrong option.\n"
	"\n"
	"Example:\n"
	"  sudo -u www-data markrec doctor\n";

static const struct check {
	const char *name;
	enum health (*run)(void);
} checks[] = {
	{ "module", doctor_check_module },     { "device", doctor_check_device },
	{ "paranoid", doctor_check_paranoid }, { "pmu", doctor_check_pmu },
	{ "memory", doctor_check_memory },     { "secure-boot", doctor_check_secure_boot },
};

static const struct {
	const char *word;
	enum style style;
} healths[] = {
	[HEALTH_OK] = { "ok", STYLE_GOOD },
	[HEALTH_UNKNOWN] = { "unknown", STYLE_PLAIN },
	[HEALTH_LIMITED] = { "limited", STYLE_WARNING },
	[HEALTH_FAILED] = { "failed", STYLE_BAD },
};

/* The diagnostics that the check has queued are its findings. */
static void put_check(struct sink *sink, const char *name, enum health health)
{
	size_t indent = HEALTH_WIDTH - strlen(healths[health].word);
	struct diagnostic *line;

	sink_printf(sink, "%-*s", NAME_WIDTH, name);
	style_set(sink, healths[health].style);
	sink_string(sink, healths[health].word);
	style_set(sink, STYLE_PLAIN);

	while ((line = diagnostic_take())) {
		sink_fill(sink, ' ', indent);
		sink_string(sink, line->kind == DIAGNOSTIC_REMEDY ? "try: " : "");
		sink_escaped(sink, line->text, strlen(line->text));
		sink_end_line(sink);
		indent = NAME_WIDTH + HEALTH_WIDTH;
		g_free(line);
	}
}

static int run_checks(void)
{
	bool has_failed = false;
	struct sink sink;

	results_open(&sink, STDOUT_FILENO);
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		const enum health health = checks[i].run();

		put_check(&sink, checks[i].name, health);
		has_failed |= health == HEALTH_FAILED;
	}
	return results_close(&sink, 0) || has_failed ? STATUS_ERROR : STATUS_OK;
}

int cmd_doctor(int argc, char **argv)
{
	static const struct option known[] = { { "help", no_argument, NULL, 'h' }, {} };
	const int option = getopt_long(argc, argv, ":h", known, NULL);

	if (option == 'h')
		return fputs(help, stdout) < 0 ? STATUS_ERROR : STATUS_OK;
	if (option != -1) {
		option_refuse("doctor", option, argv);
		return STATUS_USAGE;
	}
	if (optind < argc) {
		note("doctor takes no argument, such as '%s'", argv[optind]);
		suggest("markrec doctor");
		return STATUS_USAGE;
	}
	return run_checks();
}
