/* SPDX-License-Identifier: GPL-2.0 */
/* The registers that unwinding needs, on the architecture that markrec is built for. */
#ifndef MARKREC_SYMBOLS_REGS_H
#define MARKREC_SYMBOLS_REGS_H

#include <stdint.h>

/*
 * USER_REGISTERS is perf's own choice for sample_regs_user, and 0 where markrec cannot unwind.
 * DWARF_REGISTERS gives perf's number for each DWARF register, from 0 up. DWARF_SP and DWARF_FP are
 * DWARF's numbers for the stack pointer and the frame pointer.
 */
#if defined(__x86_64__)
#include <asm/perf_regs.h>

#define USER_REGISTERS UINT64_C(0xff0fff)
#define REGISTER_SP PERF_REG_X86_SP
#define REGISTER_PC PERF_REG_X86_IP
#define ELF_MACHINE EM_X86_64
#define DWARF_SP 7
#define DWARF_FP 6
#define RETURNS_BY_REGISTER false
#define DWARF_REGISTERS                                                                      \
	PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX, PERF_REG_X86_SI, \
		PERF_REG_X86_DI, PERF_REG_X86_BP, PERF_REG_X86_SP, PERF_REG_X86_R8,          \
		PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12,       \
		PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15, PERF_REG_X86_IP
#elif defined(__aarch64__)
#include <asm/perf_regs.h>

#define USER_REGISTERS UINT64_C(0x1ffffffff)
#define REGISTER_SP PERF_REG_ARM64_SP
#define REGISTER_PC PERF_REG_ARM64_PC
#define ELF_MACHINE EM_AARCH64
#define DWARF_SP 31
#define DWARF_FP 29
#define RETURNS_BY_REGISTER true
#define DWARF_REGISTERS                                                                           \
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, \
		25, 26, 27, 28, 29, PERF_REG_ARM64_LR, PERF_REG_ARM64_SP
#else
#define USER_REGISTERS UINT64_C(0)
#define REGISTER_SP 0
#define REGISTER_PC 0
#define ELF_MACHINE EM_NONE
#define DWARF_SP 0
#define DWARF_FP 0
#define RETURNS_BY_REGISTER false
#define DWARF_REGISTERS 0
#endif

#endif
