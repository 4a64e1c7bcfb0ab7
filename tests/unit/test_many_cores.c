/* Machines that are not at hand: a hybrid processor from a mock of sysfs, and many cores. */
#include <glib/gstdio.h>

#include "arch/clock.h"
#include "protocol/kernel_rings.h"
#include "record/calls/memory.h"
#include "support/unit.h"

#undef READ_PERFORMANCE_COUNTER
#define READ_PERFORMANCE_COUNTER(number) UINT64_C(40)
#include "target/probe/counter_sums.h"

static const char *const files[][2] = {{"cpu_core/type", "4\n"},
                                       {"cpu_core/cpus", "0-15\n"},
                                       {"cpu_atom/type", "10\n"},
                                       {"cpu_atom/cpus", "16-23\n"}};

static int make_sysfs(void **root)
{
    *root = g_dir_make_tmp(NULL, NULL);
    for (size_t index = 0; index < G_N_ELEMENTS(files); index++) {
        g_autofree char *path = g_build_filename(*root, files[index][0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir(folder, 0700);
        g_file_set_contents(path, files[index][1], -1, NULL);
    }
    return 0;
}

static int remove_sysfs(void **root)
{
    g_spawn_sync(NULL, (char *[]){"/bin/rm", "-r", *root, NULL}, NULL, 0, NULL, NULL, NULL, NULL,
                 NULL, NULL);
    g_free(*root);
    return 0;
}

static void generic_counters_get_a_group_on_each_pmu(void **root)
{
    struct perf_event_attr groups[PROBE_PMU_LIMIT][PROBE_COUNTER_LIMIT] = {
        {{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS},
         {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS},
         {.type = PERF_TYPE_RAW, .config = 0xc0}}};
    assert_int_equal(hooks_counters_spread(*root, groups, 1), 1);
    assert_int_equal(hooks_counters_spread(*root, groups, 3), 1);
    assert_int_equal(hooks_counters_spread("/nonexistent", groups, 2), 1);
    assert_int_equal(groups[0][1].config, PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(hooks_counters_spread(*root, groups, 2), 2);
    assert_int_equal(groups[0][1].config, 0x400000001);
    assert_int_equal(groups[1][1].config, 0xa00000001);
    assert_int_equal(groups[1][0].config, PERF_COUNT_SW_PAGE_FAULTS);
}

static void counts_are_whole_only_with_every_class_of_core(G_GNUC_UNUSED void **root)
{
    uint64_t sums[2] = {99, 99};
    CounterTimes times = {0};
    counter_sums_add(sums, 2, &times, &(GroupReading){2, 50000000, 30000000, {700, 5}});
    assert_false(counter_sums_are_whole(&times));
    counter_sums_add(sums, 2, &times, &(GroupReading){2, 50001000, 20000000, {300, 1}});
    assert_true(counter_sums_are_whole(&times));
    assert_int_equal(sums[0], 1000);
    assert_int_equal(sums[1], 6);
}

/* The thread ran for 20 ms on an efficiency core, and is back on a performance core. */
static void registers_do_not_hide_time_on_another_class_of_core(G_GNUC_UNUSED void **root)
{
    struct perf_event_mmap_page pages[] = {
        {.index = 1, .offset = 700, .time_enabled = 50000000, .time_running = 30000000},
        {.index = 0, .offset = 300, .time_enabled = 50000000, .time_running = 20000000}};
    CounterGroup groups[2];
    for (size_t index = 0; index < G_N_ELEMENTS(groups); index++) {
        pages[index].cap_user_rdpmc = 1;
        pages[index].pmc_width = 48;
        groups[index] = (CounterGroup){.pages = {&pages[index]}, .count = 1};
    }
    uint64_t sum = 0;
    assert_true(counter_sums_read_registers(&sum, groups, 2));
    assert_int_equal(sum, 700 + 40 + 300);
    assert_false(counter_sums_read_registers(&sum, groups, 1));
}

static void rings_grow_with_the_cores(G_GNUC_UNUSED void **root)
{
    static const uint32_t mebibytes[][2] = {{2, 64}, {16, 64}, {24, 96}, {64, 256}, {384, 256}};
    for (size_t index = 0; index < G_N_ELEMENTS(mebibytes); index++) {
        uint32_t count = kernel_ring_count(mebibytes[index][0]);
        assert_int_equal(count * (kernel_ring_bytes(count) >> 20), mebibytes[index][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_counters_get_a_group_on_each_pmu),
        cmocka_unit_test(counts_are_whole_only_with_every_class_of_core),
        cmocka_unit_test(registers_do_not_hide_time_on_another_class_of_core),
        cmocka_unit_test(rings_grow_with_the_cores)};
    return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
