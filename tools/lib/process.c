// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"
#include "proto/control.h"
#include "proto/decimal.h"

#define MAX_ANCESTORS 64

struct process *perfmark_process;

int perfmark_process_init(void)
{
	struct process *mine, *none = NULL;
	int err = 0;

	if (__atomic_load_n(&perfmark_process, __ATOMIC_ACQUIRE))
		return 0;
	mine = mmap(NULL, sizeof(*mine), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (mine == MAP_FAILED)
		return -errno;

	mine->pid = getpid();
	if (madvise(mine, sizeof(*mine), MADV_WIPEONFORK))
		err = -errno;
	if (err || !__atomic_compare_exchange_n(&perfmark_process, &none, mine, false,
						__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		munmap(mine, sizeof(*mine));
	return err;
}

uint32_t perfmark_process_generation(void)
{
	static _Atomic uint32_t last;
	uint32_t *generation = &perfmark_process->generation;
	uint32_t winner = __atomic_load_n(generation, __ATOMIC_RELAXED), mine;

	if (winner)
		return winner;
	mine = ++last;
	return __atomic_compare_exchange_n(generation, &winner, mine, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED) ?
		       mine :
		       winner;
}

/* The tid as libc remembers it, from which the kernel's id of a thread's CPU clock is made. */
static pid_t remembered_tid(void)
{
	clockid_t clock;

	return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : ~(clock >> 3);
}

void perfmark_process_forked(void)
{
	if (perfmark_process)
		perfmark_process->pid = remembered_tid();
}

pid_t perfmark_process_tid(void)
{
	const pid_t tid = gettid();

	/* libc's tid is also stale after a bare clone(), but that has wiped the pid. */
	return perfmark_process->pid && tid != remembered_tid() ? -ECHILD : tid;
}

/* Returns the number after the label, which starts with the only newline in it, or -1. */
static int64_t status_field(const char *path, const char *label)
{
	const int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	const char *next = label;
	int64_t number = -1;
	char text[512];
	long size;

	if (fd < 0)
		return -1;
	while (next && (size = syscall(SYS_read, fd, text, sizeof(text))) > 0) {
		for (const char *at = text; next && at < text + size; at++) {
			if (*next)
				next = *at == *next ? next + 1 : label + (*at == '\n');
			else if (*at >= '0' && *at <= '9' && number < INT32_MAX)
				number = (number < 0 ? 0 : number * 10) + *at - '0';
			else if (*at != ' ' || number >= 0)
				next = NULL;
		}
	}
	syscall(SYS_close, fd);
	return number;
}

uint32_t perfmark_process_seccomp_filters(void)
{
	const int64_t count = status_field("/proc/thread-self/status", "\nSeccomp_filters:\t");

	return count < 0 ? CONTROL_UNKNOWN_FILTERS : (uint32_t)count;
}

uint64_t perfmark_process_size(void)
{
	const int64_t kilobytes = status_field("/proc/thread-self/status", "\nVmSize:\t");

	return kilobytes < 0 ? 0 : (uint64_t)kilobytes << 10;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers. */
static bool names_symbol(const ElfW(Dyn) * entry, uintptr_t bias, const char *name)
{
	uintptr_t strings = 0;
	size_t size = 0;

	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_STRTAB)
			strings = entry->d_un.d_ptr;
		else if (entry->d_tag == DT_STRSZ)
			size = entry->d_un.d_val;
	}
	/* The loader relocates the entry, unless it is read-only. */
	strings += strings < bias ? bias : 0;
	return strings && memmem((const void *)strings, size, name, strlen(name) + 1);
}

/* The first object is the program, and any result but 0 ends the search. */
static int search_program(struct dl_phdr_info *program, size_t size __attribute__((unused)),
			  void *name)
{
	for (unsigned int i = 0; i < program->dlpi_phnum; i++)
		if (program->dlpi_phdr[i].p_type == PT_DYNAMIC &&
		    names_symbol((const void *)(program->dlpi_addr + program->dlpi_phdr[i].p_vaddr),
				 program->dlpi_addr, name))
			return 1;
	return -1;
}
/* NOLINTEND(performance-no-int-to-ptr) */

bool perfmark_process_imports(const char *name)
{
	return dl_iterate_phdr(search_program, (void *)name) > 0;
}

bool perfmark_process_is_in_namespace(uint64_t pid_namespace)
{
	struct stat st;

	return !stat("/proc/self/ns/pid", &st) && st.st_ino == pid_namespace;
}

static int64_t parent_of(int64_t pid)
{
	char path[sizeof("/proc//status") + DECIMAL_MAX_DIGITS];

	memcpy(decimal_put(stpcpy(path, "/proc/"), (uint64_t)pid), "/status", sizeof("/status"));
	return status_field(path, "\nPPid:\t");
}

int perfmark_process_distance(const int32_t *ancestors, uint32_t count)
{
	int64_t pid = getpid();

	for (int distance = 0; pid > 0 && distance < MAX_ANCESTORS; distance++) {
		for (uint32_t i = 0; i < count; i++)
			if (ancestors[i] == pid)
				return distance;
		pid = parent_of(pid);
	}
	return -1;
}
