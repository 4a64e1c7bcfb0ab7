/* Readings of a thread whose true history is known become its states. Times are in ms. */
#include "support/unit.h"

#include "record/sampler/states.h"

typedef struct Look {
    int64_t time, running, ready, run_count, wait_count;
    char state; /* 'S' waits, 'R' is runnable, and 't' has been stopped for a sample */
} Look;

static void note_wait(void *waits, struct Thread *thread G_GNUC_UNUSED, const ThreadStateRow *wait)
{
    g_string_append_printf(waits, "%ld ", wait->span.duration_ns / MILLISECOND_NS);
}

static void check_waits(const Look *looks, const char *expected)
{
    g_autoptr(GString) waits = g_string_new(NULL);
    g_autoptr(Writer) writer = writer_new(-1);
    g_autoptr(Builder) builder = builder_new(writer, &(BuilderOptions){0}, -1);
    builder->on_wait = note_wait;
    builder->wait_context = waits;
    Process *process =
        registry_add_process(builder->registry, &(ProcessFacts){.pid = 1, .name = "game"});
    Subject subject = {1, 1, .thread = registry_add_thread(builder->registry, process, 1, 1, 0)};
    Reading reading = {0};
    for (const Look *look = looks; look->time; look++) {
        reading = (Reading){.time_ns = look->time * MILLISECOND_NS,
                            .previous_ns = reading.time_ns,
                            .times = {.running_ns = look->running * MILLISECOND_NS,
                                      .ready_ns = look->ready * MILLISECOND_NS,
                                      .run_count = look->run_count},
                            .wait_count = look->wait_count,
                            .is_waiting = look->state == 'S',
                            .is_exact = look->state != 'R'};
        states_account(builder, &subject, &reading, &(ThreadStateRow){.state = THREAD_WAITING});
    }
    builder_finish(builder, reading.time_ns, &(int){false});
    assert_string_equal(waits->str, expected);
}

/* It waits from 11 to 20, is ready until 50, and waits again from 51 to 201. */
static void a_woken_thread_is_ready_before_its_totals_say_so(void **state G_GNUC_UNUSED)
{
    check_waits((Look[]){{10, 0, 0, 1, 0, 't'},
                         {12, 1, 0, 1, 1, 'S'},
                         {45, 1, 0, 1, 1, 'R'},
                         {51, 2, 30, 2, 1, 't'},
                         {52, 2, 30, 2, 2, 'S'},
                         {202, 3, 30, 3, 2, 't'},
                         {0}},
                "9 150 ");
}

/* The same, but no look falls into the first wait. */
static void ready_time_after_an_unseen_wait_shortens_no_later_wait(void **state G_GNUC_UNUSED)
{
    check_waits((Look[]){{10, 0, 0, 1, 0, 't'},
                         {45, 1, 0, 1, 1, 'R'},
                         {51, 2, 30, 2, 1, 't'},
                         {52, 2, 30, 2, 2, 'S'},
                         {202, 3, 30, 3, 2, 't'},
                         {0}},
                "9 150 ");
}

/* It waits from 11 to 20, is preempted from 21 to 50, and waits again from 51 to 201. The look at
 * 45 cannot tell the first wait from the time ready. */
static void a_wrong_guess_spoils_no_later_wait(void **state G_GNUC_UNUSED)
{
    check_waits((Look[]){{10, 0, 0, 1, 0, 't'},
                         {12, 1, 0, 1, 1, 'S'},
                         {45, 2, 0, 2, 1, 'R'},
                         {51, 3, 29, 3, 1, 't'},
                         {52, 3, 29, 3, 2, 'S'},
                         {202, 4, 29, 4, 2, 't'},
                         {0}},
                "33 150 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_woken_thread_is_ready_before_its_totals_say_so),
        cmocka_unit_test(ready_time_after_an_unseen_wait_shortens_no_later_wait),
        cmocka_unit_test(a_wrong_guess_spoils_no_later_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
