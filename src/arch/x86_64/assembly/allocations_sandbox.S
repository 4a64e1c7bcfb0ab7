#include "arch/x86_64/assembly/sandbox.inc"

    .text
    sandbox_entry tickscope_memory_sandbox_entry, memory_before_system_call

    .section .note.GNU-stack, "", @progbits
