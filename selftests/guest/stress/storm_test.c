// SPDX-License-Identifier: GPL-2.0
/* Emitters on every CPU, while recordings, processes and CPUs come and go. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "harness/crowd.h"
#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define MAX_CPUS 8
#define BURST 20
#define LONGEST 300 /* well into the records that the module allocates */

static uint64_t *emitted;
static pid_t emitters[MAX_CPUS], forker;
static unsigned int cpus;

/* A marker's text follows from its value, so any reader can check the text. */
static unsigned int text_of(uint64_t value, char *text)
{
	const unsigned int len = value * 37 % LONGEST;

	memset(text, 'a' + value % 26, len);
	text[len] = '\0';
	return len;
}

static void emit(uint64_t value)
{
	char text[LONGEST];
	struct perfmark_marker marker;

	text_of(value, text);
	marker = marker_with(value, text);
	marker.flags = value % 5 ? 0 : PERFMARK_FLAG_PARENT;
	REQUIRE(!marker_send(&marker));
	__atomic_add_fetch(emitted, 1, __ATOMIC_RELAXED);
}

static bool next_whole(struct probe probe, struct probe_sample *sample)
{
	char text[LONGEST];

	if (!probe_next(probe, sample))
		return false;
	REQUIRE(sample->record.text_loc >> 16 == text_of(sample->record.value, text) + 1);
	REQUIRE(!strcmp(text, (char *)sample->raw + (sample->record.text_loc & 0xffff)));
	REQUIRE(sample->record.common_pid == sample->tid);
	return true;
}

/* Each emitter watches itself throughout, and must see every marker once, in order. */
static bool emit_burst(unsigned int cpu)
{
	static struct probe sentinel;
	static uint64_t sent, seen;
	struct probe_sample sample;
	cpu_set_t one;

	if (!sentinel.page)
		sentinel = probe_self();
	/* This fails while the CPU is offline. */
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);

	for (int i = 0; i < BURST; i++)
		emit(sent++);
	while (next_whole(sentinel, &sample))
		REQUIRE(sample.record.value == seen++);
	REQUIRE(seen == sent);
	return true;
}

static void emit_once(unsigned int number)
{
	emit(number);
}

static void live_briefly(void)
{
	emit(g_random_int());
	threads_run(2, emit_once);
}

static bool fork_many(unsigned int unused)
{
	pid_t children[4];

	for (int i = 0; i < G_N_ELEMENTS(children); i++)
		children[i] = child_start(live_briefly);
	emit(g_random_int());
	for (int i = 0; i < G_N_ELEMENTS(children); i++)
		child_join(children[i]);
	return true;
}

/* From its first marker on, a recording of one emitter has or counts them all, and no other's. */
static bool record_emitter(unsigned int unused)
{
	const pid_t pid = emitters[g_random_int_range(0, cpus)];
	const int leader = faults_open(pid);
	const int anchor =
		event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, device()), pid, -1, leader, 0);
	struct perf_event_attr attr =
		probe_keyed(PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS, device());
	uint64_t samples = 0, missing = 0, last = 0;
	struct {
		uint64_t count, lost;
	} totals;
	struct probe_sample sample;
	struct probe probe;

	attr.disabled = 1;
	attr.read_format = PERF_FORMAT_LOST;
	probe = probe_map(event_open(attr, pid, -1, -1, 0));
	REQUIRE(anchor >= 0 && !ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	REQUIRE(!ioctl(probe.fd, PERF_EVENT_IOC_ENABLE, 0));
	usleep(g_random_int_range(0, 10000));
	/* The anchor then leads a group of its own. */
	close(leader);
	usleep(g_random_int_range(0, 10000));
	REQUIRE(!ioctl(probe.fd, PERF_EVENT_IOC_DISABLE, 0));

	for (; next_whole(probe, &sample); last = sample.record.value) {
		REQUIRE(sample.tid == pid && (!samples || sample.record.value > last));
		missing += samples++ ? sample.record.value - last - 1 : 0;
	}
	REQUIRE(read(probe.fd, &totals, sizeof(totals)) == sizeof(totals));
	REQUIRE(totals.count == samples + totals.lost && missing <= totals.lost);
	close(anchor);
	probe_close(probe);
	return samples;
}

/* ENODEV is for a CPU that is offline. */
static void open_and_close_for_ever(void)
{
	for (;;) {
		const int key = open(PERFMARK_DEVICE, O_RDONLY), cpu = g_random_int_range(0, cpus);
		struct perf_event_attr marker =
			probe_keyed(PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS, key);
		struct perf_event_attr anchor = probe_keyed(PERFMARK_EVENT_COUNTERS, key);
		struct perf_event_attr faults = probe_keyed(PERF_COUNT_SW_PAGE_FAULTS, 0);
		int fds[5] = { key };

		faults.type = PERF_TYPE_SOFTWARE;
		marker.inherit = anchor.inherit = faults.inherit = 1;
		fds[1] = event_open(faults, forker, -1, -1, 0);
		fds[2] = event_open(anchor, forker, -1, fds[1], 0);
		fds[3] = event_open(marker, forker, cpu, -1, 0);
		fds[4] = event_open(probe_attr(), -1, cpu, -1, 0);
		REQUIRE(fds[1] >= 0 && fds[2] >= 0);
		REQUIRE((fds[3] >= 0 || fds[3] == -ENODEV) && (fds[4] >= 0 || fds[4] == -ENODEV));
		usleep(g_random_int_range(0, 50000));
		for (int i = 0, first = g_random_int_range(0, 5); i < 5; i++)
			close(fds[(first + i) % 5]);
	}
}

static bool kill_recording(unsigned int unused)
{
	const pid_t child = child_start(open_and_close_for_ever);
	int status;

	usleep(g_random_int_range(0, 300000));
	REQUIRE(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
	REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	return true;
}

/* The number is a signal. */
static bool signal_markrec(unsigned int number)
{
	const struct result result =
		shell("markrec -e cpu-clock -p %d,%d &\n"
		      "until [ -s perf.data ] || ! kill -0 $!; do sleep 0.2; done\n"
		      "sleep 0.3; kill -%u $!; wait $!; status=$?; rm -f perf.data; exit $status",
		      emitters[0], forker, number);
	struct summary summary;

	/* On Linux 6.1, if a CPU goes offline while it attaches. */
	if (result.status == 125 && strstr(result.err, "has just gone offline"))
		return false;
	if (number == SIGKILL) {
		REQUIRE(result.status == 128 + SIGKILL);
		return true;
	}
	summary = summary_parse(result.err);
	if (summary.written + summary.lost != summary.emitted)
		fputs(result.err, stderr);
	REQUIRE(summary.written + summary.lost == summary.emitted);
	return summary.written;
}

static bool replug_cpu(unsigned int unused)
{
	g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%d/online",
						g_random_int_range(1, cpus));
	const int fd = open(path, O_WRONLY);

	REQUIRE(write(fd, "0", 1) == 1);
	usleep(g_random_int_range(0, 50000));
	REQUIRE(write(fd, "1", 1) == 1 && !close(fd));
	usleep(g_random_int_range(0, 1000000));
	return true;
}

TEST(every_marker_is_accounted_for)
{
	const struct perfmark_listeners *listeners = listeners_map();
	const uint32_t listeners_before = listeners->count;
	struct perf_event_attr attr = probe_attr();
	int ledger;

	cpus = MIN(MAX_CPUS, sysconf(_SC_NPROCESSORS_ONLN));
	ASSERT_LE(2, cpus);
	emitted = shared_new(sizeof(*emitted));
	attr.sample_period = 0;
	attr.inherit = 1;
	ledger = event_open(attr, 0, -1, -1, 0);

	for (unsigned int cpu = 0; cpu < cpus; cpu++)
		emitters[cpu] = crowd_add("emitter", emit_burst, cpu, 50);
	forker = crowd_add("forker", fork_many, 0, 10);
	crowd_add("recorder", record_emitter, 0, 10);
	crowd_add("killer", kill_recording, 0, 10);
	/* Under this load on the debug kernel, markrec takes half a minute to start. */
	if (!stress_is_quick() || access("/sys/kernel/debug/kmemleak", F_OK)) {
		crowd_add("markrec", signal_markrec, SIGKILL, 1);
		crowd_add("markrec", signal_markrec, SIGTERM, 1);
	}
	crowd_add("hotplug", replug_cpu, 0, 3);
	crowd_run();

	TH_LOG("%llu markers", (unsigned long long)*emitted);
	EXPECT_EQ(*emitted, event_count(ledger));
	close(ledger);
	EXPECT_EQ(listeners_before, listeners->count);
}

TEST_HARNESS_MAIN
