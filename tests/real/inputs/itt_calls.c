/* Reports five frames through Intel's own loader, each with a task, a marker and three counters. */
#include <ittnotify.h>

int main(void)
{
    __itt_domain *domain = __itt_domain_create("Game");
    __itt_string_handle *step = __itt_string_handle_create("Step");
    __itt_string_handle *turn = __itt_string_handle_create("turn");
    __itt_counter enemies = __itt_counter_create("Enemies", "Game");
    __itt_counter load = __itt_counter_create_typed("Load", "Game", __itt_metadata_double);
    __itt_counter disk = __itt_counter_create("Load", "Disk");
    __itt_thread_set_name("Main");
    for (int number = 0; number < 5; number++) {
        double share = number / 4.0;
        __itt_frame_begin_v3(domain, NULL);
        __itt_task_begin(domain, __itt_null, __itt_null, step);
        __itt_metadata_add(domain, __itt_null, turn, __itt_metadata_s32, 1, &number);
        __itt_task_end(domain);
        __itt_counter_inc(enemies);
        __itt_counter_set_value(load, &share);
        __itt_counter_inc_delta(disk, 10);
        __itt_marker(domain, __itt_null, turn, __itt_scope_task);
        __itt_frame_end_v3(domain, NULL);
    }
    return 0;
}
