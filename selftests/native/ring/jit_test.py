#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--call-graph dwarf unwinds through the code of a real jitdump file."""

import os
import platform
import re

from binaries import Binary
from tap import markrec, run_tests, same

# Each function calls its first argument with its second and third. "rules" has no frame pointer.
CODE = {
    "x86_64": {
        "CALL": "mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; call *%rax",
        "RULES": "sub $24, %rsp; CALL; add $24, %rsp; ret",
        "FRAME": "push %rbp; mov %rsp, %rbp; CALL; pop %rbp; ret",
        "CFI": "16, 1, 0x1b, 0x0c, 7, 32, 0x90, 1",
    },
    "aarch64": {
        "CALL": "mov x3, x0; mov x0, x1; mov x1, x2; blr x3",
        "RULES": "str x30, [sp, -32]!; CALL; ldr x30, [sp], 32; ret",
        "FRAME": "stp x29, x30, [sp, -16]!; mov x29, sp; CALL; ldp x29, x30, [sp], 16; ret",
        "CFI": "30, 1, 0x1b, 0x0c, 31, 32, 0x9e, 4",
    },
}[platform.machine()]

SOURCE = r"""
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

asm(".pushsection .rodata; .balign 64; frame: FRAME; .balign 64; rules: RULES; .balign 64\n"
    "eh_frame: .long 20, 0; .byte 1, 'z', 'R', 0, 1, 0x78, CFI, 0, 0\n"
    ".long 20, 28, rules - ., 64, 0, 0; .popsection");
extern const char frame[], eh_frame[];
typedef void function(void *, void *, void *);
static int fd;

static void put(uint32_t kind, const uint64_t *words, int count, const void *rest, uint32_t size)
{
	uint64_t head[2] = { kind | (uint64_t)(16 + 8 * count + size) << 32 };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	head[1] = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	write(fd, head, sizeof(head));
	write(fd, words, 8 * count);
	write(fd, rest, size);
}

__attribute__((noipa)) void leaf(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

__attribute__((noipa)) void middle(function *next)
{
	next(leaf, NULL, NULL);
	asm volatile("");
}

int main(void)
{
	const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
	char *code = mmap(NULL, 128, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char by_frame[80] = "by_frame", by_rules[80] = "by_rules";

	fd = open("jit-1.dump", O_RDWR | O_CREAT, 0600);
	write(fd, (uint32_t[10]){ 0x4a695444, 1, 40 }, 40);
	mmap(NULL, 40, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	memcpy(code, frame, 128);
	__builtin___clear_cache(code, code + 128);
	put(0, (uint64_t[]){ 0, 0, (uint64_t)code, 64, 0 }, 5, by_frame, 80);
	put(4, (uint64_t[]){ 48, 0, 48 }, 3, eh_frame, 48);
	put(0, (uint64_t[]){ 0, 0, (uint64_t)code + 64, 64, 1 }, 5, by_rules, 80);
	((function *)code)(middle, code + 64, NULL);
	return 0;
}
"""


def test_stacks_pass_through_generated_code():
    source = SOURCE
    for name in ("RULES", "FRAME", "CALL", "CFI"):
        source = source.replace(name, CODE[name])
    binary = Binary.compile("jit.c", source, "-w", "-fomit-frame-pointer")
    markrec("-e", "cpu-clock:u", "-F", 2000, "--call-graph", "dwarf", "--", binary.path)
    folded = markrec("export", "--format=folded").out
    assert re.search(r";main;by_frame;middle;by_rules;leaf \d+$", folded, re.M), folded

    markrec("pack")
    os.unlink("jit-1.dump")
    same(markrec("export", "--format=folded", "-i", "perf.data.packed").out, folded)


run_tests()
