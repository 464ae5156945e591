// SPDX-License-Identifier: GPL-2.0
/* The flight recorder's machine: what it writes back must give a reader the same names. */
#include "symbols/machine.h"
#include "harness/test.h"

#define ADDRESSES 32
#define MAX_LIVE 12

struct world {
	struct header *header;
	struct decoder *decoder;
	struct machine *reader;
	struct machine *sideband; /* may be NULL */
	struct writer *writer;
	struct task_id live[MAX_LIVE];
	int live_count;
	uint32_t next_tid;
};

static int feed(void *context, const void *records, size_t size)
{
	const struct world *world = context;
	struct record record;

	for (const uint8_t *at = records; at < (const uint8_t *)records + size;
	     at += ((const struct perf_event_header *)at)->size) {
		REQUIRE(decoder_decode(world->decoder, at, &record));
		machine_update(world->reader, &record);
		if (world->sideband)
			machine_update(world->sideband, &record);
	}
	return 0;
}

static void world_init(struct world *world, struct machine *sideband)
{
	static const struct writer_ops ops = { .write = feed };
	const struct perf_event_attr attr = { .sample_type = SAMPLE_TYPE_BASE, .sample_id_all = 1 };

	*world = (struct world){ .header = header_new(), .sideband = sideband, .next_tid = 2 };
	header_add_event(world->header, &attr, "cycles");
	world->decoder = decoder_new(world->header);
	world->reader = machine_new(world->header);
	world->writer = writer_new(&ops, world, 0);
	world->live[world->live_count++] = (struct task_id){ 1, 1 };
}

static void world_release(struct world *world)
{
	writer_free(world->writer);
	machine_free(world->reader);
	g_clear_pointer(&world->sideband, machine_free);
	decoder_free(world->decoder);
	header_free(world->header);
}

static void add_comm(struct world *world, struct task_id task, uint16_t misc, int step)
{
	struct {
		struct task_id task;
		char comm[COMM_SIZE];
	} body = { .task = task };

	g_snprintf(body.comm, sizeof(body.comm), "name%d", step);
	writer_add(world->writer, PERF_RECORD_COMM, misc, &body, sizeof(body),
		   &(struct record_trailer){});
}

static void add_named_mmap(struct world *world, struct mmap_body body, const char *path)
{
	struct {
		struct mmap_body body;
		char path[16];
	} mmap = { .body = body };

	g_strlcpy(mmap.path, path, sizeof(mmap.path));
	writer_add(world->writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, &mmap, sizeof(mmap),
		   &(struct record_trailer){});
}

static void add_mmap(struct world *world, struct task_id task, int start, int size, int step)
{
	g_autofree char *path = g_strdup_printf("[%d]", step);

	add_named_mmap(world, (struct mmap_body){ task.pid, task.tid, start, size, 1000 * step },
		       path);
}

static void add_task(struct world *world, int type, struct task_id task, struct task_id parent)
{
	const struct task_body body = { task.pid, parent.pid, task.tid, parent.tid, 0 };

	writer_add(world->writer, type, 0, &body, sizeof(body), &(struct record_trailer){});
}

static void add_fork(struct world *world, struct task_id parent, bool is_thread)
{
	const uint32_t tid = world->next_tid++;
	const struct task_id child = { is_thread ? parent.pid : tid, tid };

	add_task(world, PERF_RECORD_FORK, child, parent);
	world->live[world->live_count++] = child;
}

static void add_exit(struct world *world, int index)
{
	add_task(world, PERF_RECORD_EXIT, world->live[index], (struct task_id){});
	world->live[index] = world->live[--world->live_count];
}

/* As in the kernel: the other threads exit, and the caller takes the leader's tid without an exit. */
static void add_exec(struct world *world, int index, int step)
{
	const struct task_id leader = { world->live[index].pid, world->live[index].pid };

	world->live[index] = world->live[--world->live_count];
	for (int i = world->live_count - 1; i >= 0; i--)
		if (world->live[i].pid == leader.pid)
			add_exit(world, i);
	world->live[world->live_count++] = leader;
	add_comm(world, leader, PERF_RECORD_MISC_COMM_EXEC, step);
}

static void world_run(struct world *world, int seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	add_comm(world, world->live[0], 0, 0);
	for (int step = 1; step < 200; step++) {
		const int index = g_rand_int_range(random, 0, world->live_count);
		const int action = g_rand_int_range(random, 0, 16);
		const int start = g_rand_int_range(random, 0, ADDRESSES);

		if (action < 4 && world->live_count < MAX_LIVE)
			add_fork(world, world->live[index], action);
		else if (action < 7 && world->live_count > 1)
			add_exit(world, index);
		else if (action == 7)
			add_exec(world, index, step);
		else if (action == 8)
			add_comm(world, world->live[index], 0, step);
		else
			add_mmap(world, world->live[index], start, g_rand_int_range(random, 0, 12),
				 step);
	}
	REQUIRE(!writer_flush(world->writer));
}

static char *describe(const struct world *world, struct task_id task)
{
	GString *text = g_string_new(machine_comm(world->reader, task.pid, task.tid));
	struct record sample = { .pid = task.pid, .tid = task.tid };

	for (; sample.ip < ADDRESSES; sample.ip++) {
		const struct location found = machine_locate(world->reader, &sample);

		g_string_append_printf(text, " %s+%d", found.dso ? dso_name(found.dso) : "",
				       (int)found.offset);
	}
	return g_string_free(text, FALSE);
}

TEST(a_snapshot_gives_the_live_threads_the_names_of_a_full_recording)
{
	for (int seed = 0; seed < 300; seed++) {
		struct world full, snapshot;

		world_init(&full, machine_new_sideband());
		world_init(&snapshot, NULL);
		world_run(&full, seed);
		machine_synthesize(full.sideband, snapshot.writer);
		REQUIRE(!writer_flush(snapshot.writer));
		for (int i = 0; i < full.live_count; i++) {
			g_autofree char *expected = describe(&full, full.live[i]);
			g_autofree char *found = describe(&snapshot, full.live[i]);

			ASSERT_STREQ(expected, found) TH_LOG("seed %d", seed);
		}
		world_release(&full);
		world_release(&snapshot);
	}
}

TEST(nothing_remains_once_every_thread_has_exited)
{
	for (int seed = 0; seed < 300; seed++) {
		struct world full, snapshot;

		world_init(&full, machine_new_sideband());
		world_init(&snapshot, NULL);
		world_run(&full, seed);
		while (full.live_count)
			add_exit(&full, 0);
		REQUIRE(!writer_flush(full.writer));
		machine_synthesize(full.sideband, snapshot.writer);
		REQUIRE(!writer_flush(snapshot.writer));
		ASSERT_EQ(0, writer_data(snapshot.writer).size) TH_LOG("seed %d", seed);
		world_release(&full);
		world_release(&snapshot);
	}
}

#define PAGE 4096
#define JIT_MAPPINGS 20000

static const char *object_at(const struct world *world, uint64_t address)
{
	const struct record sample = { .pid = 1, .tid = 1, .ip = address };
	const struct location found = machine_locate(world->reader, &sample);

	return found.dso ? dso_name(found.dso) : "";
}

/* Every other page in a scattered order: the program, then code, with a library now and then. */
TEST(a_jit_leaves_few_records_and_the_same_objects)
{
	struct world full, snapshot;

	world_init(&full, machine_new_sideband());
	world_init(&snapshot, NULL);
	for (uint64_t i = 0; i < JIT_MAPPINGS; i++) {
		const struct mmap_body body = { 1, 1, i * 7919 % JIT_MAPPINGS * 2 * PAGE, PAGE, 0 };

		add_named_mmap(&full, body, i % 1000 ? "//anon" : "/none/lib.so");
	}
	/* The program's text is moved. */
	add_named_mmap(&full, (struct mmap_body){ 1, 1, 0, PAGE, 0 }, "//anon");
	REQUIRE(!writer_flush(full.writer));
	machine_synthesize(full.sideband, snapshot.writer);
	REQUIRE(!writer_flush(snapshot.writer));

	EXPECT_LT(writer_data(snapshot.writer).size, writer_data(full.writer).size / 15);
	EXPECT_STREQ("/none/lib.so", object_at(&snapshot, 0));
	for (uint64_t i = 0; i < JIT_MAPPINGS; i++)
		ASSERT_STREQ(object_at(&full, i * 2 * PAGE), object_at(&snapshot, i * 2 * PAGE));
	world_release(&full);
	world_release(&snapshot);
}

TEST_HARNESS_MAIN
