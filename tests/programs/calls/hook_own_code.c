/* Rewrites one function, in a writable section, and checks another for a jump at its start. */
#include <stdio.h>

#define JUMP_OPCODE 0xe9

int rewritten(void);
__asm__(".pushsection .rewritten, \"awx\"\n"
        ".globl rewritten\n"
        ".type rewritten, @function\n"
        "rewritten:\n"
        ".cfi_startproc\n"
        "mov $1, %eax\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size rewritten, . - rewritten\n"
        ".popsection");

__attribute__((noipa)) int checked(void)
{
    return 100;
}

int main(void)
{
    unsigned char *volatile code = (unsigned char *)rewritten;
    code[1] = 2;
    printf("%d %s\n", rewritten(),
           *(volatile unsigned char *)checked == JUMP_OPCODE ? "patched" : "intact");
    return checked() - 100;
}
