/* What is known of a process that ends, or calls exec, while it is being hooked. */
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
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

static void *report_and_rest(void *fd)
{
    pid_t tid = gettid();
    _exit(write(*(int *)fd, &tid, sizeof tid) != sizeof tid || pause());
}

/* The exec waits for the tracer of the thread that it has killed, and a seize waits for the exec.
 */
static void a_seize_during_an_exec_holds_up_neither(void **state G_GNUC_UNUSED)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t child = fork();
    if (child == 0) {
        pthread_create(&(pthread_t){0}, NULL, report_and_rest, &ends[1]);
        _exit(read(ends[1], &(char){0}, 1) != 1 || execlp("sleep", "sleep", "100", NULL));
    }
    pid_t tid;
    assert_int_equal(read(ends[0], &tid, sizeof tid), sizeof tid);
    tracer_begin(&(int){0});
    assert_int_equal(tracee_seize(&(Tracee){0}, child, tid, 0), 0);
    assert_int_equal(write(ends[0], "", 1), 1);
    waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOWAIT | __WALL);

    int failure = tracee_seize(&(Tracee){0}, child, child, 0);
    tracer_end();
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(failure, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_has_ended_is_refused),
        cmocka_unit_test(a_thread_that_was_seized_in_exec_is_let_go),
        cmocka_unit_test(a_seize_during_an_exec_holds_up_neither),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
