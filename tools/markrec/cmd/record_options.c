// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/parse.h"
#include "cmd/record_keep_options.h"
#include "cmd/record_options.h"
#include "cmd/record_target_options.h"
#include "events/parse.h"
#include "host/sysfs.h"
#include "perfdata/outfile.h"
#include "record/probes/spec.h"
#include "symbols/regs.h"

#define MAX_RING_SIZE (1 << 30)
#define DEFAULT_STACK_COPY 8192
#define MAX_STACK_COPY 65528 /* the kernel's */
#define DEFAULT_HOLDOFF_NS (10 * NSEC_PER_SEC)
#define DEFAULT_MAX_SNAPSHOTS 10

enum {
	OPTION_LIVE = 256,
	OPTION_CALL_GRAPH,
	OPTION_CHILDREN,
	OPTION_CONTROL,
	OPTION_COUNT,
	OPTION_DURATION,
	OPTION_MARK,
	OPTION_NO_SWITCHES,
	OPTION_ONLY_IN,
	OPTION_RING_SIZE,
	OPTION_SPAN,
	OPTION_START_ON,
	OPTION_STOP_ON,
	OPTION_SWITCHES,
	OPTION_TRANSPORT,
	OPTION_FORCE_ATTACH,
	OPTION_WAIT_ALL,
	OPTION_WAKEUPS,
};

static const char help[] =
	"Usage: markrec [record] [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"       markrec [record] [OPTION]... TARGET [-- COMMAND [ARGUMENT]...]\n"
	"\n"
	"Record markers beside samples: of a command with its threads and children, or of a\n"
	"target that is running, until the command ends or Ctrl-C.\n"
	"\n"
	"  -p, --pid PID,...        target: these processes\n"
	"      --children           with -p, also the descendants that they have already\n"
	"  -t, --tid TID,...        target: these threads alone\n"
	"  -a, --all-cpus           target: the whole machine\n"
	"  -C, --cpu CPUS           target: these CPUs, as in 0,2-3\n"
	"  -G, --cgroup CGROUP      target: this cgroup and those below it\n"
	"      --duration TIME      end after this long, as in 10s\n"
	"\n"
	"      --span [NAME=]WHAT[@FILE][,KEY=ARG]...\n"
	"                           make spans in an unchanged program. WHAT is a function or a glob,\n"
	"                           usdt:BEGIN..END, or two tracepoints. ARG is argN, ret, a variable\n"
	"                           or a field, with :str for text. Each KEY is a label, value or id\n"
	"      --mark [NAME=]WHAT[@FILE][,KEY=ARG]...   likewise, make plain markers at one point\n"
	"\n"
	"  -D, --delay MS           start sampling after this long, or with -1 on 'enable'\n"
	"      --control HOW        take perf's commands from fifo:CTL[,ACK] or fd:CTL[,ACK]\n"
	"      --start-on TEXT      start sampling at a marker that matches this glob\n"
	"      --stop-on TEXT       stop sampling at one\n"
	"      --only-in SPAN       sample each thread only while it is inside such a span\n"
	"\n"
	"      --keep-slow SPAN=5ms write only the instances that take longer, and a few others\n"
	"      --keep-normal 1%     the share of the other instances to keep\n"
	"      --flight SIZE        keep the newest records in memory, and write them on SIGUSR2,\n"
	"                           on 'snapshot', or when the command crashes\n"
	"      --snapshot-on TEXT   also write them at a marker that matches this glob\n"
	"      --snapshot-holdoff TIME, --snapshot-max N   limit snapshots (default: 10s, and 10)\n"
	"\n"
	"  -e, --event EVENT        sample these events of 'markrec list' (default: cycles), or none\n"
	"  -F, --freq HZ            take this many samples a second (default: 999), or 'max'\n"
	"  -c, --count N            take a sample every N events\n"
	"      --count EVENTS       put each thread's counts of up to 8 events into its markers\n"
	"  -g                       record call stacks, by frame pointer\n"
	"      --call-graph HOW     the same by fp, or by dwarf[,BYTES] for code without them\n"
	"      --no-switch-events   leave out context switches, which give off-CPU time\n"
	"      --wakeups WHICH      record what ends each wait: own, which the watched threads raise\n"
	"                           (the default, where permitted), all, or none\n"
	"  -m, --mmap-pages PAGES   the size of each perf ring, in pages or as in 16M\n"
	"  -o, --output FILE        the recording (default: " DEFAULT_FILE "), or - for a pipe\n"
	"  -N, --no-buildid-cache   keep no copies of the sampled programs in ~/.debug\n"
	"  -z, --compression-level[=N]   compress it with zstd; -z1 to -z22 are smaller and slower\n"
	"      --switch-output WHEN start a new file after a time (10m), a size (500M), or on a signal\n"
	"      --switch-max-files N keep only that many of the finished files\n"
	"      --transport WAY      the transport of markers: kernel, ring, or auto (the default)\n"
	"      --ring-size SIZE     the size of each ring of markers, as in 64M\n"
	"      --force-attach       get markers even from a process that added a seccomp filter\n"
	"      --live               also print the stream on standard output\n"
	"      --wait-all           record until the command's last descendant has exited\n"
	"  -h, --help               print this help\n"
	"\n"
	"Examples:\n"
	"  markrec -- ./server --port 8080\n"
	"  markrec -e cycles:u,cache-misses -F 4999 -g -o run.data -- ./server\n"
	"  markrec -e none --live -- ./server\n"
	"  markrec -p $(pidof server) --duration 10s\n"
	"  markrec -g --span 'query=sqlite3_exec,sql=arg1:str' -- ./server\n";

static const struct option known[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "children", no_argument, NULL, OPTION_CHILDREN },
	{ "tid", required_argument, NULL, 't' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "mark", required_argument, NULL, OPTION_MARK },
	{ "delay", required_argument, NULL, 'D' },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "start-on", required_argument, NULL, OPTION_START_ON },
	{ "stop-on", required_argument, NULL, OPTION_STOP_ON },
	{ "only-in", required_argument, NULL, OPTION_ONLY_IN },
	{ "keep-slow", required_argument, NULL, OPTION_KEEP_SLOW },
	{ "keep-normal", required_argument, NULL, OPTION_KEEP_NORMAL },
	{ "flight", required_argument, NULL, OPTION_FLIGHT },
	{ "snapshot-on", required_argument, NULL, OPTION_SNAPSHOT_ON },
	{ "snapshot-holdoff", required_argument, NULL, OPTION_SNAPSHOT_HOLDOFF },
	{ "snapshot-max", required_argument, NULL, OPTION_SNAPSHOT_MAX },
	{ "event", required_argument, NULL, 'e' },
	{ "pfm-events", required_argument, NULL, 'e' },
	{ "freq", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "switch-events", no_argument, NULL, OPTION_SWITCHES },
	{ "no-switch-events", no_argument, NULL, OPTION_NO_SWITCHES },
	{ "wakeups", required_argument, NULL, OPTION_WAKEUPS },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "output", required_argument, NULL, 'o' },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "switch-output", required_argument, NULL, OPTION_SWITCH_OUTPUT },
	{ "switch-max-files", required_argument, NULL, OPTION_SWITCH_MAX_FILES },
	{ "transport", required_argument, NULL, OPTION_TRANSPORT },
	{ "ring-size", required_argument, NULL, OPTION_RING_SIZE },
	{ "force-attach", no_argument, NULL, OPTION_FORCE_ATTACH },
	{ "live", no_argument, NULL, OPTION_LIVE },
	{ "wait-all", no_argument, NULL, OPTION_WAIT_ALL },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int parse_frequency(const char *text, uint64_t *frequency)
{
	if (g_ascii_strcasecmp(text, "max") != 0)
		return option_count("-F", text, INT32_MAX, frequency);

	*frequency = (uint64_t)sysctl_kernel("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
	return 0;
}

/* With a number, --count is perf's option of that name. No event starts with a digit. */
static int parse_count(const char *text, struct record_options *options)
{
	int err;

	if (g_ascii_isdigit(text[strspn(text, " ")]))
		return option_count("--count", text, INT64_MAX, &options->sampling.period);

	if (!options->counters)
		options->counters = event_specs_new();
	err = event_specs_parse(options->counters, text);
	if (!err && (!options->counters->len || options->counters->len > PERFMARK_COUNTERS_MAX))
		return fail(-EINVAL, "--count takes at least 1 and at most %d events",
			    PERFMARK_COUNTERS_MAX);
	return err;
}

static int parse_call_graph(const char *text, struct sampling *sampling)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", 2);
	size_t size = DEFAULT_STACK_COPY;

	sampling->stacks = true;
	sampling->stack_copy = 0;
	if (!g_ascii_strcasecmp(text, "fp"))
		return 0;
	if (!parts[0] || g_ascii_strcasecmp(g_strstrip(parts[0]), "dwarf") != 0)
		return fail(-EINVAL, "--call-graph is fp or dwarf[,BYTES], not '%s'", text);
	if (!USER_REGISTERS)
		return fail(-EOPNOTSUPP, "--call-graph dwarf works only on x86-64 and arm64");
	if (parts[1] && option_size("--call-graph dwarf", parts[1], 1, MAX_RING_SIZE, &size))
		return -EINVAL;
	if (size > MAX_STACK_COPY)
		return fail(-E2BIG, "--call-graph dwarf copies at most %d bytes", MAX_STACK_COPY);

	sampling->stack_copy = (uint32_t)(size + 7) & ~7U;
	return 0;
}

static int parse_transport(const char *text, enum transport *transport)
{
	static const char *const names[] = {
		[TRANSPORT_AUTO] = "auto",
		[TRANSPORT_KERNEL] = "kernel",
		[TRANSPORT_RING] = "ring",
	};

	for (*transport = 0; *transport < G_N_ELEMENTS(names); ++*transport)
		if (!g_ascii_strcasecmp(text, names[*transport]))
			return 0;
	return fail(-EINVAL, "--transport is auto, kernel or ring, not '%s'", text);
}

static int parse_wakeups(const char *text, enum wakeup_mode *mode)
{
	static const char *const names[] = {
		[WAKEUPS_OWN] = "own",
		[WAKEUPS_ALL] = "all",
		[WAKEUPS_NONE] = "none",
	};

	for (*mode = WAKEUPS_OWN; *mode < G_N_ELEMENTS(names); ++*mode)
		if (!g_ascii_strcasecmp(text, names[*mode]))
			return 0;
	return fail(-EINVAL, "--wakeups is own, all or none, not '%s'", text);
}

static int parse_duration(const char *text, uint64_t *ns)
{
	const int err = option_duration("--duration", text, NSEC_PER_SEC, ns);

	return err || *ns ? err : fail(-EINVAL, "--duration needs a time above 0");
}

/* As in perf, the level must be part of the option's own word. */
static int parse_compression(const char *text, int32_t *level)
{
	uint64_t number = 0;
	const int err = text ? option_count("-z", text, COMPRESSION_MAX_LEVEL, &number) : 0;

	*level = text ? (int32_t)number : COMPRESSION_DEFAULT_LEVEL;
	return err;
}

static int take_event_option(struct record_options *options, int option, char *const *argv)
{
	struct sampling *sampling = &options->sampling;

	switch (option) {
	case 'e':
		if (!sampling->events)
			sampling->events = event_specs_new();
		return event_specs_parse(sampling->events, optarg);
	case 'F':
		return parse_frequency(optarg, &sampling->frequency);
	case 'c':
		return option_count("-c", optarg, INT64_MAX, &sampling->period);
	case OPTION_COUNT:
		return parse_count(optarg, options);
	case 'g':
		sampling->stacks = true;
		return 0;
	case OPTION_CALL_GRAPH:
		return parse_call_graph(optarg, sampling);
	case OPTION_SWITCHES:
	case OPTION_NO_SWITCHES:
		sampling->no_switches = option == OPTION_NO_SWITCHES;
		return 0;
	case OPTION_WAKEUPS:
		return parse_wakeups(optarg, &options->wakeups);
	case 'm':
		return option_size("-m", optarg, (size_t)getpagesize(), MAX_RING_SIZE,
				   &options->perf_ring_size);
	case OPTION_RING_SIZE:
		return option_size("--ring-size", optarg, 1, MAX_RING_SIZE,
				   &options->marker_ring_size);
	case OPTION_TRANSPORT:
		return parse_transport(optarg, &options->transport);
	default:
		return option_refuse("record", option, argv);
	}
}

static int take_option(struct record_options *options, int option, char *const *argv)
{
	switch (option) {
	case 'p':
	case 't':
	case 'a':
	case 'C':
	case 'G':
		return record_target_parse(&options->target, option, optarg);
	case OPTION_CHILDREN:
		options->target.with_children = true;
		return 0;
	case OPTION_SPAN:
	case OPTION_MARK:
		return probe_specs_add(&options->probes, optarg, option == OPTION_MARK);
	case OPTION_DURATION:
		return parse_duration(optarg, &options->duration_ns);
	case 'D':
		return record_gates_delay(options, optarg);
	case OPTION_CONTROL:
		options->control = optarg;
		return 0;
	case OPTION_START_ON:
		return record_gates_add(options, GATE_START, optarg);
	case OPTION_STOP_ON:
		return record_gates_add(options, GATE_STOP, optarg);
	case OPTION_ONLY_IN:
		return record_gates_add(options, GATE_SPAN, optarg);
	case OPTION_KEEP_SLOW ... OPTION_SNAPSHOT_MAX:
		return record_keep_parse(&options->keep, option, optarg);
	case 'o':
		options->output = optarg;
		options->to_pipe = !strcmp(optarg, OUTFILE_PIPE);
		return 0;
	case 'N':
		options->no_buildid_cache = true;
		return 0;
	case 'z':
		return parse_compression(optarg, &options->compression_level);
	case OPTION_LIVE:
		options->live = true;
		return 0;
	case OPTION_FORCE_ATTACH:
		options->forces_attach = true;
		return 0;
	case OPTION_WAIT_ALL:
		options->wait_all = true;
		return 0;
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return take_event_option(options, option, argv);
	}
}

/* Sharing a character device, such as /dev/null, does no harm. */
static bool is_standard_output(int fd)
{
	struct stat ours, other;

	return !fstat(STDOUT_FILENO, &ours) && !fstat(fd, &other) && !S_ISCHR(ours.st_mode) &&
	       ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

static bool acknowledges_on_stdout(const char *control)
{
	const char *comma =
		control && g_str_has_prefix(control, "fd:") ? strchr(control, ',') : NULL;

	return comma && comma[1] && is_standard_output((int)strtol(comma + 1, NULL, 10));
}

static int refuse_pipe(const char *why, const char *remedy)
{
	note("cannot record to standard output: %s", why);
	suggest("%s", remedy);
	return -EINVAL;
}

/* Refuses whatever would keep -o - from having standard output to itself. */
static int check_pipe(const struct record_options *options)
{
	if (options->live)
		return refuse_pipe("--live prints there too", "-o FILE");
	if (options->keep.flight.size)
		return refuse_pipe("--flight writes a file for each snapshot", "-o FILE");
	if (isatty(STDOUT_FILENO))
		return refuse_pipe("it is a terminal",
				   "markrec -o - -- COMMAND | markrec report -i -, or -o FILE");
	if (is_standard_output(STDERR_FILENO))
		return refuse_pipe("standard error goes there too, and messages would damage it",
				   "the same without 2>&1");
	if (acknowledges_on_stdout(options->control))
		return refuse_pipe("--control sends its acknowledgements there too",
				   "another descriptor for them");
	return 0;
}

int record_options_parse(struct record_options *options, int argc, char **argv)
{
	const struct sampling *sampling = &options->sampling;
	int option, err = 0;

	*options = (struct record_options){
		.output = DEFAULT_FILE,
		.keep.flight.holdoff_ns = DEFAULT_HOLDOFF_NS,
		.keep.flight.max_snapshots = DEFAULT_MAX_SNAPSHOTS,
	};
	while (!err && (option = getopt_long(argc, argv, "+:p:t:aC:G:D:e:F:c:gm:No:z::h", known,
					     NULL)) != -1)
		err = take_option(options, option, argv);
	if (err)
		return err;

	if (sampling->frequency && sampling->period)
		return fail(-EINVAL, "-F and -c both set how often to sample: give one");
	if (sampling->no_switches && wakeups_are_required(options))
		return fail(
			-EINVAL,
			"--wakeups needs the waits that --no-switch-events leaves out: give one");
	err = record_target_check(options) ?: record_gates_check(options);
	if (!err)
		err = record_keep_check(options);
	if (!err && options->to_pipe)
		err = check_pipe(options);
	if (err)
		return err;
	if (optind == argc && options->target.kind == TARGET_COMMAND) {
		note("there is no command to record");
		suggest("markrec -- COMMAND [ARGUMENT]..., or -p PID or -a for what is running");
		return -EINVAL;
	}
	/* Without the verb, a mistyped one must not be run as a command. */
	if (optind < argc && strcmp(argv[0], "record") != 0 &&
	    strcmp(argv[optind - 1], "--") != 0) {
		note("without the verb 'record', the command must follow --");
		suggest("markrec [OPTION]... -- %s", argv[optind]);
		return -EINVAL;
	}
	options->command = argv + optind;
	return 0;
}

void record_options_release(struct record_options *options)
{
	g_clear_pointer(&options->sampling.events, g_array_unref);
	g_clear_pointer(&options->target.ids, g_array_unref);
	g_clear_pointer(&options->target.cpus, g_array_unref);
	g_clear_pointer(&options->target.cgroup, g_free);
	g_clear_pointer(&options->keep.keep_slow, g_array_unref);
	g_clear_pointer(&options->keep.flight.patterns, g_ptr_array_unref);
	g_clear_pointer(&options->counters, g_array_unref);
	g_clear_pointer(&options->probes, g_ptr_array_unref);
}
