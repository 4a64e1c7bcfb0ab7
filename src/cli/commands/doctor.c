/* tickscope doctor: tries each privilege for real, and names the command that unlocks the rest. */
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "analysis/table_writer.h"
#include "base/error.h"
#include "cli/command.h"
#include "record/grant.h"
#include "record/procfs.h"

#define COMFORTABLE_LOCK_BYTES (8 << 20)

extern const Command doctor_command;

static const Column columns[] = {
    {"check", "Check", COLUMN_TEXT, COLUMN_SHOWN},
    {"ok", "OK", COLUMN_FLAG, COLUMN_SHOWN},
    {"detail", "Detail", COLUMN_TEXT, COLUMN_SHOWN},
    {"cure", "To unlock it", COLUMN_TEXT, COLUMN_EXTRA},
};

static void add(Table *table, const char *check, bool ok, const char *detail, const char *cure)
{
    TABLE_ADD(table, cell_text(check), cell_integer(ok), cell_text(detail),
              cell_text(ok ? NULL : cure));
    if (!ok && cure && !g_ptr_array_find_with_equal_func(table->notes, cure, g_str_equal, NULL))
        table_note(table, "%s", cure);
}

static char *bpf_cure(bool elevated)
{
    if (elevated)
        return g_strdup("BPF needs Linux 5.15 or later with BTF, and in a container CAP_BPF and "
                        "CAP_PERFMON. TICKSCOPE_DEBUG_BPF=1 shows the kernel's reasons.");
    g_autofree char *helper = grant_helper_path();
    g_autofree char *quoted = g_shell_quote(helper);
    return g_strdup_printf(
        "For everything, record with --elevate, which asks sudo. Or, once, let your group profile "
        "the whole machine: sudo chown root:%d %s && sudo chmod 750 %s && sudo setcap "
        "cap_bpf,cap_perfmon,cap_syslog=ep %s",
        getgid(), quoted, quoted, quoted);
}

static void check_access(Table *table, const Grant *grant, bool elevated)
{
    g_autofree char *cure = bpf_cure(elevated);
    bool bpf = grant->access == ACCESS_BPF;
    bool perf = grant->access >= ACCESS_PERF;
    const char *perf_cure =
        procfs_setting("perf_event_paranoid", 0) > 2
            ? "For samples and switches alone: sudo sysctl kernel.perf_event_paranoid=2"
            : cure;
    add(table, "access", bpf, access_name(grant->access), cure);
    add(table, "events, markers and counters", true, "need no privilege", NULL);
    add(table, "samples with stacks, switches", perf, perf ? "available" : grant->perf_cause,
        perf_cure);
    add(table, "kernel frames", bpf || grant->perf_sees_kernel,
        bpf || grant->perf_sees_kernel ? "available" : "the kernel is closed to this user", cure);
    add(table, "stacks and wakers of waits", bpf, bpf ? "available" : grant->bpf_cause, cure);
    add(table, "scheduling of all processes", bpf, bpf ? "available" : grant->bpf_cause, cure);

    struct rlimit lock;
    getrlimit(RLIMIT_MEMLOCK, &lock);
    g_autofree char *size = g_format_size_full(lock.rlim_cur, G_FORMAT_SIZE_IEC_UNITS);
    if (grant->access == ACCESS_PERF && geteuid() != 0)
        add(table, "memory for samples", lock.rlim_cur >= COMFORTABLE_LOCK_BYTES,
            lock.rlim_cur == RLIM_INFINITY ? "unlimited" : size,
            "Deep stacks are cut when little memory may be locked: ulimit -l 8192");
}

static void check_machine(Table *table)
{
    struct utsname system;
    uname(&system);
    add(table, "kernel", strverscmp(system.release, "5.15") >= 0, system.release,
        "Tickscope needs Linux 5.15 or later.");

    g_autofree char *clock = NULL;
    g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource", &clock,
                        NULL, NULL);
    add(table, "fast clock", clock && g_str_equal(g_strchomp(clock), "tsc"),
        clock ? clock : "unknown",
        "The kernel does not use the TSC, so each event costs a clock_gettime. Times are still true.");
}

static int run(int argc, char **argv)
{
    g_autofree char *format_name = NULL;
    gboolean elevate = false;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "text, csv or json", "FORMAT"},
        {"elevate", 0, 0, G_OPTION_ARG_NONE, &elevate, "Check what sudo would give", NULL},
        G_OPTION_ENTRY_NULL};
    if (!command_parse(&doctor_command, "", NULL, entries, &argc, &argv))
        return STATUS_FAILED;

    RecordOptions options = {.sample_rate_hz = 1000, .most_access = ACCESS_BPF, .elevate = elevate};
    g_autoptr(GError) error = NULL;
    g_autoptr(Grant) grant = NULL;
    TableFormat format;
    if (argc > 1)
        error_set(&error, "doctor takes no argument, but got \"%s\"; leave it out", argv[1]);
    if (error || !table_format_parse(format_name, &format, &error) ||
        !(grant = grant_request(&options, &error))) {
        say("%s", error->message);
        return STATUS_FAILED;
    }

    g_autoptr(Table) table = TABLE_NEW(columns);
    check_access(table, grant, elevate || geteuid() == 0);
    check_machine(table);
    table_write(table, format, stdout);
    return fflush(stdout) == 0 ? 0 : STATUS_FAILED;
}

const Command doctor_command = {"doctor",
                                "Say what can be captured here, and how to unlock the rest", run};
