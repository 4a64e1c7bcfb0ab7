/* A title that asks a child for each frame. The child is this file built with -DCHILD, at the path
 * in $CHILD, and each of its texts starts with SECRET. */
#include <fcntl.h>
#include <pix3.h>
#include <stdlib.h>
#include <unistd.h>

#include "../spin.h"

#ifdef CHILD
#line 1 "SECRETsource.c"
OUT_OF_LINE static void SECRETfunction(void)
{
    SPIN_FOR_MS(3);
    close(open("SECRETfile", O_CREAT | O_WRONLY, 0600));
}

int main(void)
{
    tickscope_name_thread("SECRETthread");
    for (char frame; read(STDIN_FILENO, &frame, 1) == 1;) {
        tickscope_fiber_enter(1, "SECRETfiber");
        tickscope_begin(0, "SECRETevent");
        tickscope_flow_in(frame);
        tickscope_argument_text("SECRETkey", "SECRETvalue");
        tickscope_log(TICKSCOPE_LOG_INFO, "SECRETlog");
        PIXReportCounter(L"SECRETcounter", frame);
        SECRETfunction();
        tickscope_end();
        tickscope_fiber_leave();
        if (write(STDOUT_FILENO, &frame, 1) != 1)
            return 1;
    }
}
#else
int main(void)
{
    int questions[2], answers[2];
    const char *child = getenv("CHILD");
    if (!child || pipe2(questions, O_CLOEXEC) || pipe2(answers, O_CLOEXEC))
        return 1;
    if (fork() == 0) {
        dup2(questions[0], STDIN_FILENO);
        dup2(answers[1], STDOUT_FILENO);
        return execl(child, child, NULL);
    }
    close(answers[1]);
    char answer;
    for (char frame = 1; frame <= 20; frame++) {
        tickscope_begin(0, "Frame");
        tickscope_argument_text("owner", "PUBLICvalue");
        SPIN_FOR_MS(3);
        tickscope_flow_out(frame);
        if (write(questions[1], &frame, 1) != 1 || read(answers[0], &answer, 1) != 1)
            return 1;
        tickscope_end();
    }
    close(questions[1]);
    return (int)read(answers[0], &answer, 1);
}
#endif
