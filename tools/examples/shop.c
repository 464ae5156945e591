// SPDX-License-Identifier: MIT
/*
 * A small shop's server, marked up as a real one would be. One thread accepts requests into a
 * queue, and workers price each basket and render a reply.
 *
 * Usage: shop [REQUESTS] [SLOWDOWN]...
 *
 * Each slowdown makes about one request in 200 slow, for "markrec report --slow request" to find:
 *   discounts   an extra function: the discounts have expired, and are reloaded
 *   lock        a lock wait: the stock is locked while a backup is written
 *   faults      a burst of page faults: the history gets a new buffer
 *   customer    more data: one customer's baskets are much larger
 *   none        no slowdown
 * The default is "discounts lock".
 */
#include <perfmark.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MAX_WORKERS 4
#define QUEUE_SIZE 4
#define CATALOGUE_SIZE 4096
#define HISTORY_PAGES 8192
#define BACKUP_DELAY_US 1000
#define ONE_IN 200

/* Kept out of line, so that each step has a name in the profile. */
#define STEP static __attribute__((noinline))

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

enum slowdown {
	SLOWDOWN_NONE,
	SLOWDOWN_DISCOUNTS,
	SLOWDOWN_LOCK,
	SLOWDOWN_FAULTS,
	SLOWDOWN_CUSTOMER,
};

struct request {
	uint64_t id;
	uint64_t queued_ns;
	const char *customer;
	unsigned int items;
	enum slowdown slowdown;
};

static const char *const slowdowns[] = { "none", "discounts", "lock", "faults", "customer" };
static const char *const customers[] = { "acme", "globex", "initech", "umbrella", "hooli" };

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t backup_wanted, backup_begun;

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

STEP void write_backup(void)
{
	static uint32_t checksum;

	PERF_MARKER_SCOPE("backup", 0);
	for (int i = 0; i < 5000000; i++)
		checksum = mix(checksum);
	perf_marker(checksum, "backed up");
}

static void *backup(void *unused)
{
	pthread_setname_np(pthread_self(), "backup");
	while (!sem_wait(&backup_wanted)) {
		pthread_mutex_lock(&stock_lock);
		sem_post(&backup_begun);
		/* The worker must get as far as the lock, even on one CPU. */
		usleep(BACKUP_DELAY_US);
		write_backup();
		pthread_mutex_unlock(&stock_lock);
	}
	return unused;
}

STEP uint32_t load_discounts(uint32_t discount)
{
	for (int i = 0; i < 6000000; i++)
		discount = mix(discount);
	return discount | 1;
}

STEP uint32_t price_basket(const struct request *request)
{
	uint32_t total = 0, discount = 1;

	PERF_MARKER_SCOPE("price", request->items);
	if (request->slowdown == SLOWDOWN_DISCOUNTS) {
		perf_marker_printf("the discounts of %s have expired", request->customer);
		discount = load_discounts(request->items);
	}
	for (unsigned int i = 0; i < request->items * 4000; i++)
		total += prices[(total + i) % CATALOGUE_SIZE] ^ discount;
	return total;
}

STEP void reserve_stock(const struct request *request)
{
	static unsigned int reserved __attribute__((unused));

	PERF_MARKER_SCOPE("reserve", request->items);
	pthread_mutex_lock(&stock_lock);
	reserved += request->items;
	pthread_mutex_unlock(&stock_lock);
}

STEP void grow_history(void)
{
	const size_t page = (size_t)getpagesize(), size = HISTORY_PAGES * page;
	char *history =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (history == MAP_FAILED)
		return;
	madvise(history, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		history[at] = 1;
	munmap(history, size);
}

STEP uint32_t render_reply(uint32_t total)
{
	PERF_MARKER_SCOPE("render", 0);
	for (int i = 0; i < 120000; i++)
		total = mix(total);
	return total;
}

STEP uint32_t serve(const struct request *request)
{
	uint32_t total;

	PERF_MARKER_SCOPE("request", request->id);
	perf_marker_label("customer", request->customer);
	total = price_basket(request);
	reserve_stock(request);
	if (request->slowdown == SLOWDOWN_FAULTS)
		grow_history();
	return render_reply(total);
}

static void *worker(void *checksum)
{
	struct request request;

	pthread_setname_np(pthread_self(), "worker");
	while (queue_take(&request)) {
		perf_marker_span("queued", request.id, request.queued_ns, now_ns());
		if (request.slowdown == SLOWDOWN_LOCK) {
			sem_post(&backup_wanted);
			sem_wait(&backup_begun);
		}
		*(uint32_t *)checksum += serve(&request);
	}
	return NULL;
}

static struct request request_new(uint64_t id, uint32_t random, unsigned int injected)
{
	const unsigned int pick = (unsigned int)(id * 37 % ONE_IN);
	struct request request = {
		.id = id,
		.customer = customers[(random >> 8) % COUNT_OF(customers)],
		.items = 15 + (random >> 16) % 10,
		.slowdown =
			pick < COUNT_OF(slowdowns) && injected >> pick & 1 ? pick : SLOWDOWN_NONE,
	};

	if (request.slowdown == SLOWDOWN_CUSTOMER) {
		request.customer = "wholesale";
		request.items *= 50;
	}
	return request;
}

/* Returns false for a word that is neither a number nor a slowdown's name. */
static bool take_argument(const char *word, uint64_t *requests, unsigned int *injected)
{
	for (unsigned int i = 0; i < COUNT_OF(slowdowns); i++) {
		if (!strcmp(word, slowdowns[i])) {
			*injected |= 1U << i;
			return true;
		}
	}
	*requests = strtoull(word, NULL, 10);
	return *requests;
}

int main(int argc, char **argv)
{
	/* Leave two CPUs for other threads, which would otherwise preempt every request. */
	const long cpus = sysconf(_SC_NPROCESSORS_ONLN) - 2;
	const int count = cpus < 1 ? 1 : cpus > MAX_WORKERS ? MAX_WORKERS : (int)cpus;
	uint32_t checksums[MAX_WORKERS] = { 0 }, checksum = 0, random = 1;
	pthread_t workers[MAX_WORKERS], backup_thread;
	unsigned int injected = 0;
	uint64_t requests = 3000;

	for (int i = 1; i < argc; i++) {
		if (!take_argument(argv[i], &requests, &injected)) {
			fputs("Usage: shop [REQUESTS] [discounts|lock|faults|customer|none]...\n",
			      stderr);
			return EXIT_FAILURE;
		}
	}
	if (!injected)
		injected = 1 << SLOWDOWN_DISCOUNTS | 1 << SLOWDOWN_LOCK;

	for (int i = 0; i < CATALOGUE_SIZE; i++)
		prices[i] = random = mix(random);
	sem_init(&backup_wanted, 0, 0);
	sem_init(&backup_begun, 0, 0);
	if (pthread_create(&backup_thread, NULL, backup, NULL))
		return EXIT_FAILURE;
	for (int i = 0; i < count; i++)
		if (pthread_create(&workers[i], NULL, worker, &checksums[i]))
			return EXIT_FAILURE;

	perf_marker_printf("open with %d workers", count);
	for (uint64_t id = 1; id <= requests; id++) {
		random = mix(random);
		queue_put(request_new(id, random, injected));
	}
	queue_close();

	for (int i = 0; i < count; i++) {
		pthread_join(workers[i], NULL);
		checksum += checksums[i];
	}
	printf("served %llu requests, checksum %08x\n", (unsigned long long)requests, checksum);
	return EXIT_SUCCESS;
}
