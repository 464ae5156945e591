// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "record/shm/mapping.h"

/*
 * In a private page before the memory. The kernel finds a robust futex at a fixed distance from its
 * node, and a program must not be able to change the nodes.
 */
struct mapping {
	struct robust_list node; /* next is NULL while it is not on the list */
	size_t size;
	volatile sig_atomic_t was_cut;
};

/* It replaces libc's list for this thread, which holds no robust mutex. */
static struct robust_list_head pulses;

static struct sigaction other_faults;
static size_t page_size;
static uint64_t total_size;

static struct mapping *mapping_of(const void *memory)
{
	return (struct mapping *)((char *)memory - page_size);
}

/* Reading any other kind of file through a mapping could fault, or wait for a server. */
bool memory_is_sealed(int fd, uint64_t size, uint64_t *inode)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat st;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) || fstat(fd, &st))
		return false;
	*inode = st.st_ino;
	return system.f_type == TMPFS_MAGIC && (uint64_t)st.st_size >= size;
}

void *mapping_open(int fd, size_t size)
{
	const int access = PROT_READ | PROT_WRITE;
	char *start;
	int err;

	page_size = (size_t)getpagesize();
	start = mmap(NULL, page_size + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	if (mprotect(start, page_size, access) ||
	    mmap(start + page_size, size, access, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		err = errno;
		munmap(start, page_size + size);
		errno = err;
		return NULL;
	}
	((struct mapping *)start)->size = size;
	total_size += size;
	return start + page_size;
}

static struct robust_list *node_before(const struct robust_list *node)
{
	struct robust_list *before = &pulses.list;

	while (before->next != node)
		before = before->next;
	return before;
}

void mapping_close(void *memory)
{
	struct mapping *mapping = mapping_of(memory);

	if (mapping->node.next) {
		mapping_stop_pulse(memory);
		node_before(&mapping->node)->next = mapping->node.next;
	}
	total_size -= mapping->size;
	munmap(mapping, page_size + mapping->size);
}

/* A file that a program can open by name cannot be sealed, so private zeros take its place. */
static void on_bus_error(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	const int saved_errno = errno;

	for (struct robust_list *node = pulses.list.next; node != &pulses.list; node = node->next) {
		struct mapping *mapping = (struct mapping *)node;
		char *memory = (char *)mapping + page_size;
		const size_t offset = ((uintptr_t)info->si_addr - (uintptr_t)memory) & -page_size;

		if (info->si_code > 0 && offset < mapping->size &&
		    mmap(memory + offset, mapping->size - offset, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
			 0) != MAP_FAILED) {
			mapping->was_cut = true;
			errno = saved_errno;
			return;
		}
	}
	sigaction(number, &other_faults, NULL);
	raise(number);
}

static void pulses_init(void)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

	pulses.list.next = &pulses.list;
	pulses.futex_offset = (long)(page_size + offsetof(struct arena_terms, pulse.futex));
	syscall(SYS_set_robust_list, &pulses, sizeof(pulses));
	sigaction(SIGBUS, &action, &other_faults);
}

static void pulse_write(void *memory, union arena_pulse pulse)
{
	__atomic_store_n(&((struct arena_terms *)memory)->pulse.whole, pulse.whole,
			 __ATOMIC_SEQ_CST);
}

/* The oldest comes first, since the kernel walks only ROBUST_LIST_LIMIT nodes. */
void mapping_start_pulse(void *memory, uint32_t serial)
{
	struct mapping *mapping = mapping_of(memory);

	if (!pulses.list.next)
		pulses_init();
	mapping->node.next = &pulses.list;
	__atomic_store_n(&node_before(&pulses.list)->next, &mapping->node, __ATOMIC_SEQ_CST);
	pulse_write(memory, (union arena_pulse){ .futex = (uint32_t)gettid(), .serial = serial });
}

void mapping_stop_pulse(void *memory)
{
	pulse_write(memory, (union arena_pulse){});
}

bool mapping_was_cut(const void *memory)
{
	return mapping_of(memory)->was_cut;
}

uint64_t mappings_size(void)
{
	return total_size;
}
