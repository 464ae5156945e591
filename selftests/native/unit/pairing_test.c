// SPDX-License-Identifier: GPL-2.0
/*
 * Generated programs make calls, tail calls and throws on several CPUs, whose rings lose hits. Every
 * instance that the pairing does not flag must be a true call, and without loss none may be missing.
 */
#include "base/array.h"
#include "harness/test.h"
#include "record/probes/hit_queue.h"
#include "record/probes/pairing.h"

#define SEEDS 300
#define CPUS 3
#define FUNCTIONS 4 /* each may tail-call the next. The last has no span */
#define TOP_OF_STACK 0x7000000

enum {
	ENTRY,
	JUMP,
	RETURN,
	SITES
};

struct test_sample {
	struct sample_head head;
	const struct probe *probe;
	uint64_t stack_pointer;
	uint64_t return_address;
};

static struct probe_spec spec = { .shape = SHAPE_CALL };
static struct probe_span spans[FUNCTIONS - 1];
static struct probe probes[FUNCTIONS][SITES];

static struct {
	GRand *random;
	uint64_t now;
	uint32_t cpu;
	uint64_t losing_until;
	bool loses;
	GArray *rings[CPUS]; /* struct test_sample */
	GHashTable *returns; /* a call's time -> its return's */
	GHashTable *begins; /* a serial -> a time */
	struct hit_queue queue;
	struct pairing *pairing;
	unsigned int complete;
} world;

static void add_action(struct probe *probe, enum action_kind kind, int function, uint64_t target)
{
	const struct action action = { kind, &spans[function], target, array_of(struct field) };

	g_array_append_val(probe->actions, action);
}

static void probes_make(void)
{
	for (int f = 0; f < FUNCTIONS; f++) {
		for (int site = 0; site < SITES; site++)
			probes[f][site] = (struct probe){ array_of(struct action),
							  .offset = 100 * (f + 1) + site,
							  .is_entry = site == ENTRY };
		for (int caller = 0; caller <= f && caller < FUNCTIONS - 1; caller++) {
			spans[caller] = (struct probe_span){ &spec, 0, "f", 1, true, false };
			add_action(&probes[f][ENTRY],
				   caller == f ? ACTION_ENTER : ACTION_TAIL_ENTRY, caller, 0);
			add_action(&probes[f][JUMP], ACTION_TAIL_CALL, caller, 100 * (f + 2));
			add_action(&probes[f][RETURN],
				   caller == f ? ACTION_RETURN : ACTION_TAIL_RETURN, caller, 0);
		}
	}
}

static bool one_in(int count)
{
	return !g_rand_int_range(world.random, 0, count);
}

static void take(void *context, const struct sample_head *head)
{
	const struct test_sample *sample = (const void *)head;

	pairing_take(world.pairing, &(struct hit){ sample->probe,
						   { 1, 1, head->cpu, head->time },
						   0,
						   sample->stack_pointer,
						   (uint32_t)sample->return_address,
						   0,
						   NULL });
}

static void drain(uint64_t until)
{
	for (int cpu = 0; cpu < CPUS; cpu++) {
		array_for_each(const struct test_sample, sample, world.rings[cpu])
			hit_queue_add(&world.queue, &sample->head);
		g_array_set_size(world.rings[cpu], 0);
	}
	hit_queue_flush(&world.queue, until, take, NULL);
}

static uint64_t pass(const struct probe *probe, uint64_t stack_pointer, uint64_t return_address)
{
	const struct test_sample sample = {
		{ .header.size = sizeof(sample), .time = ++world.now, .cpu = world.cpu },
		probe,
		stack_pointer,
		return_address,
	};

	if (world.loses && one_in(100)) {
		world.losing_until = world.now + g_rand_int_range(world.random, 0, 8);
		pairing_see_loss(world.pairing, world.now - 1, world.losing_until);
	}
	if (probe->actions->len && world.now > world.losing_until)
		g_array_append_val(world.rings[world.cpu], sample);
	if (one_in(5))
		world.cpu = g_rand_int_range(world.random, 0, CPUS);
	if (one_in(30))
		drain(world.now - g_rand_int_range(world.random, 0, MIN(world.now, 10)));
	return world.now;
}

/* Returns the time of the return, or 0 after a throw. */
static uint64_t run(int f, uint64_t stack_pointer, uint64_t return_address, int depth)
{
	const uint64_t start = pass(&probes[f][ENTRY], stack_pointer, return_address);
	uint64_t end;

	while (depth < 5 && !one_in(3)) {
		const int callee = g_rand_int_range(world.random, 0, FUNCTIONS);

		/* All are called from one place, as through a pointer. */
		if (!run(callee, stack_pointer - 16 * g_rand_int_range(world.random, 1, 3), 2,
			 depth + 1) &&
		    one_in(2))
			return 0;
	}
	if (one_in(8))
		return 0;
	if (f < FUNCTIONS - 1 && one_in(3)) {
		pass(&probes[f][JUMP], stack_pointer, return_address);
		end = run(f + 1, stack_pointer, return_address, depth);
	} else {
		end = pass(&probes[f][RETURN], stack_pointer, return_address);
	}
	if (end && f < FUNCTIONS - 1)
		g_hash_table_insert(world.returns, GSIZE_TO_POINTER(start), GSIZE_TO_POINTER(end));
	return end;
}

static GArray *claims; /* pairs of times */

static void see(void *context, const struct marker *marker, uint64_t time)
{
	void *serial = GSIZE_TO_POINTER(marker->end_ns);
	const uint64_t claim[] = { GPOINTER_TO_SIZE(g_hash_table_lookup(world.begins, serial)),
				   time };

	if (marker->kind == PERFMARK_KIND_BEGIN)
		g_hash_table_insert(world.begins, serial, GSIZE_TO_POINTER(time));
	else if (claim[0] && marker->flags == MARKER_FLAG_PAIRED)
		g_array_append_vals(claims, claim, 2);
}

static int discard(void *context, const void *records, size_t size)
{
	return 0;
}

/* Returns how many true calls are not among the complete instances. */
static unsigned int simulate(uint32_t seed, bool loses)
{
	static const struct writer_ops ops = { .write = discard };
	struct marker_writer out = { writer_new(&ops, NULL, 0), header_new(), .tap.see = see };

	world = (typeof(world)){ g_rand_new_with_seed(seed), .loses = loses,
				 .returns = g_hash_table_new(NULL, NULL),
				 .begins = g_hash_table_new(NULL, NULL),
				 .pairing = pairing_new(&out, false) };
	claims = array_of(uint64_t);
	hit_queue_init(&world.queue);
	for (int cpu = 0; cpu < CPUS; cpu++)
		world.rings[cpu] = array_of(struct test_sample);
	for (int i = 0; i < 10; i++)
		run(g_rand_int_range(world.random, 0, FUNCTIONS - 1), TOP_OF_STACK, 2, 0);
	drain(UINT64_MAX);

	for (unsigned int i = 0; i < claims->len; i += 2) {
		const uint64_t *claim = array_at(uint64_t, claims, i);

		if (g_hash_table_lookup(world.returns, GSIZE_TO_POINTER(claim[0])) !=
		    GSIZE_TO_POINTER(claim[1]))
			fprintf(stderr, "# seed %u: no call from %lu to %lu\n", seed, claim[0],
				claim[1]);
		else
			world.complete++;
	}
	REQUIRE(world.complete == claims->len / 2);
	pairing_free(world.pairing);
	writer_free(out.writer);
	return g_hash_table_size(world.returns) - world.complete;
}

TEST(without_loss_the_instances_are_exactly_the_calls_that_returned)
{
	probes_make();
	for (uint32_t seed = 1; seed <= SEEDS; seed++)
		ASSERT_EQ(0, simulate(seed, false) ? seed : 0);
}

TEST(with_loss_some_are_flagged_and_none_is_wrong)
{
	unsigned int missing = 0, complete = 0;

	probes_make();
	for (uint32_t seed = 1; seed <= SEEDS; seed++) {
		missing += simulate(seed, true);
		complete += world.complete;
	}
	EXPECT_LT(0, missing);
	EXPECT_LT(missing, complete);
}

TEST_HARNESS_MAIN
