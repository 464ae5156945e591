// SPDX-License-Identifier: MIT
/*
 * A small shop's server, marked up as a real one would be. One thread accepts requests into a
 * queue, and workers price each basket and render a reply.
 *
 * Usage: shop [REQUESTS]
 */
#include <perfmark.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORKERS 3
#define QUEUE_SIZE 4
#define CATALOGUE_SIZE 4096
#define CACHE_SLOTS 8

/* Kept out of line, so that each step has a name in the profile. */
#define STEP static __attribute__((noinline))

struct request {
	uint64_t id;
	uint64_t queued_ns;
	unsigned int customer;
	unsigned int items;
};

static const char *const customers[] = { "acme", "globex", "initech", "umbrella", "hooli" };

static uint32_t prices[CATALOGUE_SIZE];

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct request slots[QUEUE_SIZE];
	unsigned int first;
	unsigned int depth;
	bool closed;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint32_t mix(uint32_t state)
{
	return (state ^ state >> 15) * 2654435761U + 1;
}

static void queue_put(struct request request)
{
	pthread_mutex_lock(&queue.lock);
	while (queue.depth == QUEUE_SIZE)
		pthread_cond_wait(&queue.changed, &queue.lock);
	request.queued_ns = now_ns();
	queue.slots[(queue.first + queue.depth++) % QUEUE_SIZE] = request;
	perf_marker_gauge("queue depth", queue.depth);
	pthread_cond_broadcast(&queue.changed);
	pthread_mutex_unlock(&queue.lock);
}

static bool queue_take(struct request *request)
{
	bool taken;

	pthread_mutex_lock(&queue.lock);
	while (!queue.depth && !queue.closed)
		pthread_cond_wait(&queue.changed, &queue.lock);
	taken = queue.depth;
	if (taken) {
		*request = queue.slots[queue.first++ % QUEUE_SIZE];
		queue.depth--;
		pthread_cond_broadcast(&queue.changed);
	}
	pthread_mutex_unlock(&queue.lock);
	return taken;
}

static void queue_close(void)
{
	pthread_mutex_lock(&queue.lock);
	queue.closed = true;
	pthread_cond_broadcast(&queue.changed);
	pthread_mutex_unlock(&queue.lock);
}

STEP uint32_t load_discounts(unsigned int customer)
{
	uint32_t discount = customer;

	for (int i = 0; i < 600000; i++)
		discount = mix(discount);
	return discount | 1;
}

STEP uint32_t price_basket(const struct request *request, uint32_t *cache)
{
	uint32_t total = 0;

	PERF_MARKER_SCOPE("price", request->items);
	if (!cache[request->customer]) {
		perf_marker_printf("discounts of %s are not cached", customers[request->customer]);
		cache[request->customer] = load_discounts(request->customer);
	}
	for (unsigned int i = 0; i < request->items * 8000; i++)
		total += prices[(total + i) % CATALOGUE_SIZE] ^ cache[request->customer];
	return total;
}

STEP uint32_t render_reply(uint32_t total)
{
	PERF_MARKER_SCOPE("render", 0);
	for (int i = 0; i < 250000; i++)
		total = mix(total);
	return total;
}

static void *worker(void *checksum)
{
	uint32_t cache[CACHE_SLOTS] = { 0 };
	struct request request;

	pthread_setname_np(pthread_self(), "worker");
	while (queue_take(&request)) {
		perf_marker_span("queued", request.id, request.queued_ns, now_ns());
		perf_marker_begin("request", request.id);
		perf_marker_label("customer", customers[request.customer]);
		*(uint32_t *)checksum += render_reply(price_basket(&request, cache));
		perf_marker_end("request");
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const uint64_t requests = argc > 1 ? strtoull(argv[1], NULL, 10) : 200;
	uint32_t checksums[WORKERS] = { 0 }, checksum = 0, random = 1;
	pthread_t workers[WORKERS];

	for (int i = 0; i < CATALOGUE_SIZE; i++)
		prices[i] = random = mix(random);
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, worker, &checksums[i]))
			return EXIT_FAILURE;

	perf_marker_printf("open with %d workers", WORKERS);
	for (uint64_t id = 1; id <= requests; id++) {
		random = mix(random);
		queue_put((struct request){
			.id = id,
			.customer = (random >> 8) % (sizeof(customers) / sizeof(*customers)),
			.items = 10 + (random >> 16) % 20,
		});
	}
	queue_close();

	for (int i = 0; i < WORKERS; i++) {
		pthread_join(workers[i], NULL);
		checksum += checksums[i];
	}
	printf("served %llu requests, checksum %08x\n", (unsigned long long)requests, checksum);
	return EXIT_SUCCESS;
}
