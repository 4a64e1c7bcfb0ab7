/* Spins in a function that keeps its stack pointer in another register, so that nothing but its
 * unwind rules can tell its caller. */
void spin(long count);

__asm__(".text\n"
        ".type spin, @function\n"
        "spin: .cfi_startproc\n"
        "    mov %rsp, %rsi\n"
        "    .cfi_def_cfa_register %rsi\n"
        "    sub $256, %rsp\n"
        "    and $-64, %rsp\n"
        "    movq $0, (%rsp); movq $0, 8(%rsp); movq $0, 16(%rsp)\n"
        "1:  dec %rdi\n"
        "    jnz 1b\n"
        "    mov %rsi, %rsp\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size spin, . - spin");

int main(void)
{
    spin(100000000);
    return 0;
}
