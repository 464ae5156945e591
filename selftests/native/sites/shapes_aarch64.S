/* SPDX-License-Identifier: GPL-2.0 */
/* The same as shapes_x86_64.S, for arm64. */
#include "shapes.inc"
	.arch	armv8.5-a

function plain
	paciasp
	ldadd	w0, w0, [x1]
	cbz	x0, 1f
	autiasp
at_plain_return1:
	ret
1:	autiasp
at_plain_return2:
	ret
end plain

function leaf
at_tail_tail_entry:
at_conditional_tail_entry:
at_through_plt_tail_entry:
	bti	c
at_leaf_return:
at_tail_tail_return:
at_conditional_tail_return:
at_through_plt_tail_return:
	ret
end leaf

function tail
	nop
at_tail_tail_call:
	b	.Lleaf
end tail

function conditional
	nop
at_conditional_tail_call1:
	b.ne	.Lleaf
at_conditional_fall_through1:
at_conditional_tail_call2:
	cbnz	w0, .Lleaf
at_conditional_fall_through2:
at_conditional_tail_call3:
	tbz	x0, 40, .Lleaf
at_conditional_fall_through3:
at_conditional_return:
	ret
end conditional

function loop
	subs	x0, x0, 1
at_loop_tail_call:
	b.ne	.Lloop
at_loop_fall_through:
at_loop_return:
	ret
end loop

function through_plt
	nop
at_through_plt_tail_call:
	b	leaf
end through_plt

function foreign
	cbz	x0, 1f
at_foreign_leave:
	b	free
1:
at_foreign_return:
	ret
end foreign

function hot
	str	x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	tbnz	w0, 31, hot.cold
.Lhot_again:
	ldr	x30, [sp], 16
	.cfi_def_cfa_offset 0
at_hot_return1:
	ret
end hot

	.type	hot.cold, %function
hot.cold:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	cbz	x1, .Lhot_again
	ldr	x30, [sp], 16
	.cfi_def_cfa_offset 0
at_hot_return2:
	ret
end hot.cold

function switch
	sub	sp, sp, 16
	.cfi_def_cfa_offset 16
	br	x0
	add	sp, sp, 16
	.cfi_def_cfa_offset 0
at_switch_return:
	ret
end switch

function leaf_switch
	adr	x1, 1f
	add	x0, x1, w0, sxtb 2
	br	x0
1:
at_leaf_switch_return:
	ret
end leaf_switch

function indirect
	cbz	x0, 1f
at_indirect_may_leave:
	br	x0
1:
at_indirect_return:
	ret
end indirect

function with_data
	b	1f
	.word	0xd65f03c0
1:
at_with_data_return:
	ret
end with_data

function detour
	nop
	b	.Lveneer
.Lback:
at_detour_return:
	ret
end detour

.Lveneer:
	ldr	x0, [x0]
	b	.Lback

function table_among_code
	br	x0
	ret
	.word	8, 0xd65f03c0
end table_among_code

function endless
	nop
	bl	abort
end endless

function only_foreign
	b	free
end only_foreign

function only_indirect
	br	x0
end only_indirect

function bad_entry
	ldxr	x0, [x1]
	ret
end bad_entry

function authenticated
	paciasp
	retaa
end authenticated
