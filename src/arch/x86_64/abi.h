/* The constants of Linux on x86-64. Only macros, so that assembly and BPF can include them. */
#pragma once

#define ARCHITECTURE_NAME "x86-64"
#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64

#define WORD_BYTES 8
#define PAGE_BYTES 4096
#define RED_ZONE_BYTES 128
#define SYSCALL_INSTRUCTION_BYTES 2
#define USER_CODE_SEGMENT 0x33 /* of 64-bit code */

#define NATIVE_ELF_MACHINE EM_X86_64
#define COMPAT_ELF_MACHINE EM_386 /* of the 32-bit programs that the kernel runs too */
#define RELOCATION_ABSOLUTE R_X86_64_64
#define RELOCATION_RELATIVE R_X86_64_RELATIVE
#define RELOCATION_IRELATIVE R_X86_64_IRELATIVE
#define RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define RELOCATION_GLOB_DAT R_X86_64_GLOB_DAT
