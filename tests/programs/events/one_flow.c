/* One flow from a fiber to another, with an argument and two logs. */
#include <tickscope.h>
#include <unistd.h>

int main(void)
{
    tickscope_fiber_enter(1, "Producer");
    tickscope_begin(0, "Request");
    tickscope_log(TICKSCOPE_LOG_INFO, "Asking");
    tickscope_flow_out(7);
    usleep(5000);
    tickscope_end();
    tickscope_fiber_leave();
    usleep(20000);

    tickscope_fiber_enter(2, "Consumer");
    tickscope_begin(0, "Decode");
    tickscope_flow_in(7);
    tickscope_argument_text("path", "<b>rock</b>");
    tickscope_log(TICKSCOPE_LOG_ERROR, "<i>Bad</i> header");
    usleep(5000);
    tickscope_end();
    tickscope_fiber_leave();
}
