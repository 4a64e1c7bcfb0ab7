/* Gives its thread, events and counter names that a page or a spreadsheet might take for code. */
#include <pix3.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
    prctl(PR_SET_NAME, "<b id=odd>x</b>");
    for (int i = 0; i < 20; i++) {
        PIXBeginEvent(PIX_COLOR_DEFAULT, "<img id=odd src=x onerror=alert(1)> Frame %d", i);
        PIXBeginEvent(PIX_COLOR_DEFAULT, "=1+1,\"quoted\"; &#+");
        usleep(1000);
        PIXEndEvent();
        PIXReportCounter(L"</script><i id=odd>", (float)(i - 5));
        PIXEndEvent();
    }
    return 0;
}
