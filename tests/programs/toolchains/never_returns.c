/* Calls through a function that has no unwind rules and no return. The last byte of the move in its
 * prologue is that of a return, and what follows looks like another prologue. */
#include <stdlib.h>
#include <time.h>

__asm__(".text; .p2align 4; nop; .p2align 4; .type never_returns, @function\n"
        "never_returns: push %r13; push %r12; push %rbp; push %rbx\n"
        "mov %rax, %rbx; sub $8, %rsp; xor %ebp, %ebp; call spin; ud2\n"
        ".size never_returns, . - never_returns\n");
void never_returns(void);

static volatile long sink;

__attribute__((used)) static void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 10) {
        for (int i = 0; i < 100000; i++)
            sink++;
    }
    exit(0);
}

int main(void)
{
    never_returns();
    return 1;
}
