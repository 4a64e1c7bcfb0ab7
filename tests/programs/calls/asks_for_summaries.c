/* Asks for a Function Summary of each of its frames, until it is ended. */
#include <pix3.h>
#include <unistd.h>

__attribute__((weak, noinline)) void rest(void)
{
    usleep(20000);
    __asm__ volatile("nopl 0x100(%rax)");
}

int main(void)
{
    for (int frame = 0; frame < 1000000; frame++) {
        PIXBeginCapture(PIX_CAPTURE_FUNCTION_SUMMARY, NULL);
        PIXBeginEvent(0, "Frame %d", frame);
        rest();
        PIXEndEvent();
        PIXEndCapture(FALSE);
    }
}
