/* Begins and ends a global function that has unwind rules. */
.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm
