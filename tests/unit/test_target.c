/* What is known of a process that ends while it is being hooked. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "instrument/patch/inject.h"
#include "support/unit.h"

static void a_process_that_has_ended_is_refused(void **state G_GNUC_UNUSED)
{
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    BinarySet *binaries = binary_set_new();
    Target *target = target_open(child, binaries, NULL);
    kill(child, SIGKILL);
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    assert_non_null(target);
    target_refresh(target);
    assert_false(target_is_alive(target));

    tracer_begin(&(int){0});
    g_autoptr(GError) error = NULL;
    assert_false(inject_await_loader(target, NULL));
    assert_false(inject_library(target, "/none.so", &(Tracee){0}, &error));
    assert_non_null(strstr(error->message, "it has exited"));
    tracer_end();
    waitpid(child, NULL, 0);
    target_free(target);
    binary_set_free(binaries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_has_ended_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
