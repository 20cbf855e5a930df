/* Constants of x86-64. The loader includes this too, so it needs no C library. */
#pragma once

#ifndef __x86_64__
#error "ukrun supports only x86-64"
#endif

#define MACHINE_PAGE_SIZE 4096UL
#define MACHINE_ADDRESS_LIMIT 0x7ffffffff000UL /* the end of a process's default address space */
#define MACHINE_ELF EM_X86_64
#define MACHINE_AUDIT_ARCH AUDIT_ARCH_X86_64
