/* SPDX-License-Identifier: GPL-2.0 */
/* A function for each way to leave one. A label at_FUNCTION_ROLE[N] is a site that it must have. */
#include "shapes.inc"

function plain
	test	%edi, %edi
	je	1f
	mov	$0xc3c3c3c3, %eax
at_plain_return1:
	repz ret
1:	js	2f
at_plain_return2:
	bnd ret
2:
at_plain_return3:
	ret	$8
end plain

function leaf
at_tail_tail_entry:
at_conditional_tail_entry:
at_through_plt_tail_entry:
at_through_got_tail_entry:
at_depth4_tail_entry:
	endbr64
at_leaf_return:
at_tail_tail_return:
at_conditional_tail_return:
at_through_plt_tail_return:
at_through_got_tail_return:
at_depth4_tail_return:
	ret
end leaf

function tail
	nop
at_tail_tail_call:
	jmp	.Lleaf
end tail

function conditional
	test	%edi, %edi
at_conditional_tail_call:
	jne	.Lleaf
at_conditional_fall_through:
at_conditional_return:
	ret
end conditional

function loop
at_to_loop_tail_entry:
	dec	%edi
at_loop_tail_call:
at_to_loop_tail_call2:
	jne	.Lloop
at_loop_fall_through:
at_to_loop_fall_through:
	nop
at_loop_return:
at_to_loop_tail_return:
	ret
end loop

function to_loop
	nop
at_to_loop_tail_call:
	jmp	.Lloop
end to_loop

function even
	dec	%edi
	js	1f
at_even_tail_call1:
	jmp	.Lodd
1:
at_even_return:
	ret
end even

function odd
at_even_tail_entry:
	nop
at_even_tail_call2:
	jmp	.Leven
end odd

function through_plt
	nop
at_through_plt_tail_call:
	jmp	leaf@PLT
end through_plt

function through_got
	nop
at_through_got_tail_call:
	jmp	*leaf@GOTPCREL(%rip)
end through_got

function foreign
	test	%edi, %edi
	js	free@PLT
	je	1f
at_foreign_leave1:
	jmp	free@PLT
1:	jp	2f
at_foreign_leave2:
	jmp	*puts@GOTPCREL(%rip)
2:
at_foreign_return:
	ret
end foreign

function depth5
	nop
	jmp	.Ldepth4
end depth5

function depth4
	nop
at_depth4_tail_call4:
	jmp	.Ldepth3
end depth4

function depth3
at_depth4_tail_entry3:
	nop
at_depth4_tail_call3:
	jmp	.Ldepth2
end depth3

function depth2
at_depth4_tail_entry2:
	nop
at_depth4_tail_call2:
	jmp	.Ldepth1
end depth2

function depth1
at_depth4_tail_entry1:
	nop
at_depth4_tail_call1:
	jmp	.Lleaf
end depth1

function hot
	push	%rbx
	.cfi_def_cfa_offset 16
	test	%edi, %edi
	js	hot.cold
.Lhot_again:
	pop	%rbx
	.cfi_def_cfa_offset 8
at_hot_return1:
	ret
end hot

	.type	hot.cold, @function
hot.cold:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	jp	.Lhot_again
	pop	%rbx
	.cfi_def_cfa_offset 8
at_hot_return2:
	ret
end hot.cold

function switch
	push	%rbx
	.cfi_def_cfa_offset 16
	jmp	*(%rsi, %rdi, 8)
	pop	%rbx
	.cfi_def_cfa_offset 8
at_switch_return:
	ret
end switch

function leaf_switch
	movslq	(%rsi, %rdi, 4), %rax
	add	%rsi, %rax
	jmp	*%rax
at_leaf_switch_return:
	ret
end leaf_switch

function indirect
	test	%rdi, %rdi
	je	1f
at_indirect_may_leave:
	jmp	*%rdi
1:
at_indirect_return:
	ret
end indirect

function with_data
	jmp	1f
	.byte	0xc3, 0x06, 0xc3
1:
at_with_data_return:
	ret
end with_data

function skips_lock
	test	%edi, %edi
	je	1f
	lock
1:	incl	(%rsi)
at_skips_lock_return:
	ret
end skips_lock

/* Most end in the byte of a ret, which a wrong length would expose. */
function vectors
	nop
	vmovdqa64 %zmm0, %zmm1{%k1}
	vaddps	{rn-sae}, %zmm3, %zmm0, %zmm0
	kmovd	%k3, %eax
	vzeroupper
	vpshufd	$0xc3, 64(%rax, %rbx, 2), %zmm0
	vpternlogd $0xc3, 0x1000(, %rbx, 8), %ymm16, %ymm17
	vpaddd	%fs:-0x3c3c3c3d(%rip), %xmm0, %xmm0
	vpshufb	-0x3d(%r13), %ymm8, %ymm9
	vaddph	%zmm3, %zmm0, %zmm0
at_vectors_return:
	ret
end vectors

function table_among_code
	jmp	*%rdi
	ret
	.long	0xc3, 0xc3
end table_among_code

function overlapping
	je	1f + 1
1:	mov	$0xc3c3c3c3, %eax
	ret
end overlapping

function undecodable
	nop
	.byte	0x06
	ret
end undecodable

function endless
	push	%rbx
	call	abort@PLT
end endless

function to_unprobed
	jmp	.Lbad_entry
end to_unprobed

function only_foreign
	jmp	free@PLT
end only_foreign

function only_indirect
	jmp	*%rdi
end only_indirect

function bad_entry
	lock incl (%rdi)
	ret
end bad_entry

/* The kernel would emulate it as a short jump, which has the same opcode. */
function vector_entry
	vpor	%ymm0, %ymm1, %ymm2
	ret
end vector_entry

function many_returns
	.rept	256
	jne	1f
	ret
1:
	.endr
	ud2
end many_returns
