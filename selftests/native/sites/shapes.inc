/* SPDX-License-Identifier: GPL-2.0 */
/* A jump to .LNAME is direct, and one to NAME goes through the PLT. */
	.macro	function name
	.globl	\name
	.type	\name, %function
	.balign	16
\name:
.L\name:
	.cfi_startproc
	.endm

	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

	.section .note.GNU-stack, "", %progbits
	.text
