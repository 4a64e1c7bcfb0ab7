#include "instrument/patch/sleep_time.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "base/duration.h"
#include "instrument/patch/tracee.h"

#define OFFSET_LIFE_NS (100 * MILLISECOND_NS)

static double sched_value(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? g_ascii_strtod(colon + 1, NULL) : 0;
}

/* When the thread last ran, by the scheduler's clock of its core; or 0. */
static int64_t last_run_ns(const char *sched_text)
{
    return (int64_t)(sched_value(sched_text, "\nse.exec_start") * MILLISECOND_NS);
}

/* Each core's scheduler has a clock of its own, which leaves out interrupts and stolen time. The
 * calling thread reads that clock by running on the core. */
static bool measure_offset(int core, int64_t *offset_ns)
{
    cpu_set_t before;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    if (sched_getaffinity(0, sizeof before, &before) != 0 ||
        sched_setaffinity(0, sizeof only, &only) != 0)
        return false;
    /* This makes the scheduler bring the thread's figures up to date. */
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
    g_autofree char *text = procfs_read(gettid(), "sched", NULL);
    *offset_ns = clock_now_ns() - last_run_ns(text);
    sched_setaffinity(0, sizeof before, &before);
    return last_run_ns(text) != 0;
}

/* What to add to a time of the core's scheduler to get one of the monotonic clock. */
static bool find_offset(int core, int64_t *offset_ns)
{
    static struct {
        int64_t offset_ns;
        int64_t expiry_ns;
    } known[CPU_SETSIZE];
    if (core < 0 || core >= CPU_SETSIZE)
        return false;
    if (clock_now_ns() >= known[core].expiry_ns) {
        if (!measure_offset(core, &known[core].offset_ns))
            return false;
        known[core].expiry_ns = clock_now_ns() + OFFSET_LIFE_NS;
    }
    *offset_ns = known[core].offset_ns;
    return true;
}

SleepTime sleep_time_read(pid_t tid)
{
    int64_t offset_ns;
    ProcStat stat;
    if (!procfs_stat(tid, tid, &stat) || !find_offset(stat.core, &offset_ns))
        return (SleepTime){0};
    g_autofree char *text = procfs_read(tid, "sched", NULL);
    if (!last_run_ns(text))
        return (SleepTime){0};
    return (SleepTime){MIN(last_run_ns(text) + offset_ns, clock_now_ns()),
                       (int64_t)sched_value(text, "\nnr_voluntary_switches")};
}
