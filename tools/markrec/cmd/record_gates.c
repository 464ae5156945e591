// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/diagnostic.h"
#include "cmd/parse.h"
#include "cmd/record_gates.h"

int record_gates_add(struct capture_options *capture, enum gate_action action, const char *pattern)
{
	const char *option = action == GATE_START ? "--start-on" :
			     action == GATE_STOP  ? "--stop-on" :
						    "--only-in";
	const size_t len = strlen(pattern);

	if (!len)
		return fail(-EINVAL, "%s needs a marker's text, or a pattern such as 'phase *'",
			    option);
	if (len > GATE_MAX_PATTERN)
		return fail(-E2BIG, "the pattern of %s is longer than the limit of %d bytes",
			    option, GATE_MAX_PATTERN);

	capture->starts_disabled |= action == GATE_START;
	capture->sampling.by_thread |= action == GATE_SPAN;
	for (int i = 0; i < GATE_MAX_RULES; i++) {
		struct gate_rule *rule = &capture->gates.list[i];

		if (rule->action)
			continue;
		*rule = (struct gate_rule){ .action = action, .pattern_len = (uint8_t)len };
		memcpy(rule->pattern, pattern, len);
		return 0;
	}
	return fail(-E2BIG, "--start-on, --stop-on and --only-in take at most %d patterns together",
		    GATE_MAX_RULES);
}

int record_gates_delay(struct record_options *options, const char *text)
{
	g_autofree char *word = g_strstrip(g_strdup(text));
	const bool forever = !strcmp(word, "-1");

	options->delay_ns = 0;
	if (!forever && option_duration("-D", word, NSEC_PER_MSEC, &options->delay_ns)) {
		suggest("-D 500 for milliseconds, or -D -1 to wait for 'enable'");
		return -EINVAL;
	}
	options->capture.starts_disabled |= forever || options->delay_ns;
	return 0;
}

int record_gates_check(const struct record_options *options)
{
	const struct capture_options *capture = &options->capture;

	if (capture->sampling.by_thread && capture->target.kind != TARGET_COMMAND) {
		note("--only-in cannot be used with %s: only a program that markrec launches can get per-thread events",
		     capture->target.option);
		suggest("--start-on SPAN --stop-on SPAN, which switch the whole recording");
		return -EINVAL;
	}
	if (capture->starts_disabled && !options->delay_ns && !options->control &&
	    !(gate_rules_actions(&capture->gates) & GATE_START))
		note("-D -1 takes no samples until 'enable', and there is no --control to send it");
	return 0;
}
