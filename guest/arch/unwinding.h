/* The registers as DWARF, and so libunwind, numbers them. */
#pragma once

#include "guest/arch/registers.h"

enum {
	UNWIND_REGISTERS = 17
};

static inline void registers_for_unwinding(const struct registers *registers, uint64_t out[UNWIND_REGISTERS])
{
	const struct user_regs_struct *raw = &registers->raw;
	const uint64_t values[UNWIND_REGISTERS] = {raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi,
						   raw->rbp, raw->rsp, raw->r8,  raw->r9,  raw->r10, raw->r11,
						   raw->r12, raw->r13, raw->r14, raw->r15, raw->rip};

	memcpy(out, values, sizeof(values));
}
