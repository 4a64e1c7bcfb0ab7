/* What is known of a process that ends, or calls exec, while it is being hooked. */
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

static void a_thread_that_was_seized_in_exec_is_let_go(void **state G_GNUC_UNUSED)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(read(ends[0], &(char){0}, 1) != 1 || execlp("sleep", "sleep", "100", NULL));
    tracer_begin(&(int){0});
    assert_int_equal(tracee_seize(&(Tracee){0}, child, child, 0), 0);
    assert_int_equal(write(ends[1], "", 1), 1);
    waitid(P_PID, child, &(siginfo_t){0}, WSTOPPED | WNOWAIT);

    BinarySet *binaries = binary_set_new();
    Target *target = target_open(child, binaries, NULL);
    bool has_loaded = inject_await_loader(target, NULL) && target_libc(target);
    int64_t tracer = thread_status(child, "TracerPid");
    tracer_end();
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(has_loaded);
    assert_int_equal(tracer, 0);
    target_free(target);
    binary_set_free(binaries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_has_ended_is_refused),
        cmocka_unit_test(a_thread_that_was_seized_in_exec_is_let_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
