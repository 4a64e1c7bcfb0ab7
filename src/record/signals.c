#include "record/signals.h"

#include <errno.h>
#include <signal.h>

#include "base/duration.h"

/* timeout(1) sends its signal twice: to its child, and to the whole group. */
#define ECHO_NS (100 * MILLISECOND_NS)

volatile int signals_stop;
volatile int signals_hurry;
_Atomic int64_t signals_save_ns;
static volatile pid_t child;

static void on_signal(int number, siginfo_t *origin, void *context G_GNUC_UNUSED)
{
    static int64_t latest_ns;
    int saved_errno = errno;
    int64_t now_ns = clock_now_ns();
    if (!signals_stop || now_ns - latest_ns > ECHO_NS) {
        if (child && origin->si_code == SI_USER && (number != SIGINT || signals_stop))
            kill(child, number);
        signals_hurry = signals_stop;
        signals_stop = true;
        latest_ns = now_ns;
    }
    errno = saved_errno;
}

void signals_catch(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(stopping); i++) {
        struct sigaction before;
        sigaction(stopping[i], NULL, &before);
        bool under_nohup = stopping[i] == SIGHUP && before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(stopping[i], &action, NULL);
    }
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void on_save_signal(G_GNUC_UNUSED int number)
{
    signals_save_ns = clock_now_ns();
}

void signals_catch_save(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_save_signal, .sa_flags = SA_RESTART},
              NULL);
}

void signals_pass_to(pid_t child_pid)
{
    child = child_pid;
}
