#include "server/home/doctor.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "os/file_limit.h"
#include "os/procfs.h"
#include "record/kernel/perf.h"
#include "record/privileges.h"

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

static char *bpf_cure(const Privileges *privileges, bool elevated)
{
    if (privileges->bpf_cause && strstr(privileges->bpf_cause, "lockdown"))
        return g_strdup("Lockdown for confidentiality binds root too. Boot with "
                        "lockdown=integrity, which allows all that Tickscope does.");
    if (elevated)
        return g_strdup("BPF needs Linux 5.15 or later with BTF, and in a container CAP_BPF and "
                        "CAP_PERFMON. TICKSCOPE_DEBUG_BPF=1 shows the kernel's reasons.");
    g_autofree char *helper = privileges_helper_path();
    /* The loader gives a program with capabilities none of the tarball's libraries. */
    g_autofree char *bundle = g_canonicalize_filename("../../../lib/tickscope/bundled", helper);
    if (g_file_test(bundle, G_FILE_TEST_IS_DIR))
        return g_strdup("For everything, give record or view --elevate, which asks sudo.");
    g_autofree char *quoted = g_shell_quote(helper);
    /* Above 2, the patch of Debian and Ubuntu takes no less. Only root may enter tracefs. */
    const char *for_perf = procfs_setting("perf_event_paranoid", 0) > 2 ? ",cap_sys_admin" : "";
    return g_strdup_printf(
        "For everything, give record or view --elevate, which asks sudo. Or, once, let your own "
        "account, and no other, profile the whole machine: sudo chown root:root %s && sudo chmod "
        "700 %s && sudo setfacl -m u:%u:rx %s && sudo setcap "
        "cap_bpf,cap_perfmon,cap_syslog,cap_dac_read_search%s=ep %s",
        quoted, quoted, getuid(), quoted, for_perf, quoted);
}

static void check_access(Table *table, const Privileges *privileges, bool elevated)
{
    g_autofree char *cure = bpf_cure(privileges, elevated);
    bool bpf = privileges->access == ACCESS_BPF;
    bool perf = privileges->access >= ACCESS_PERF;
    const char *perf_cure =
        procfs_setting("perf_event_paranoid", 0) > 2
            ? "For samples and switches alone: sudo sysctl kernel.perf_event_paranoid=2"
            : cure;
    add(table, "access", bpf, access_name(privileges->access), cure);
    add(table, "events, markers and counters", true, "need no privilege", NULL);
    bool may_trace = perf || procfs_setting("yama/ptrace_scope", 0) < 2 || geteuid() == 0;
    add(table, "samples with stacks, long waits", may_trace,
        perf        ? "available"
        : may_trace ? "at 250 Hz, by ptrace"
                    : "kernel.yama.ptrace_scope forbids ptrace",
        perf_cure);
    add(table, "faster samples, exact switches", perf, perf ? "available" : privileges->perf_cause,
        perf_cure);
    add(table, "kernel frames", bpf || privileges->perf_sees_kernel,
        bpf || privileges->perf_sees_kernel ? "available" : "the kernel is closed to this user",
        cure);
    add(table, "wakers, stacks of short waits", bpf, bpf ? "available" : privileges->bpf_cause,
        cure);
    add(table, "scheduling of all processes", bpf, bpf ? "available" : privileges->bpf_cause, cure);
}

static void check_stack_copy(Table *table, const RecordOptions *options)
{
    size_t copy_bytes = perf_stack_copy_bytes(options);
    g_autofree char *size = g_strdup_printf("%zu KiB", copy_bytes >> 10);
    add(table, "stack copied for a sample", copy_bytes == PERF_STACK_COPY_BYTES, size,
        "Deep stacks are cut when little memory may be locked: raise \"ulimit -l\", or end your other recorders.");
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

Table *doctor_examine(bool elevate, int helper_fd, GError **error)
{
    RecordOptions options = {.sample_rate_hz = 1000,
                             .most_access = ACCESS_BPF,
                             .elevate = elevate,
                             .helper_fd = helper_fd};
    file_limit_raise();
    g_autoptr(Privileges) privileges = privileges_request(&options, error);
    if (!privileges) {
        file_limit_restore();
        return NULL;
    }
    Table *table = TABLE_NEW(columns);
    check_access(table, privileges, elevate || helper_fd >= 0 || geteuid() == 0);
    if (privileges->access == ACCESS_PERF)
        check_stack_copy(table, &options);
    check_machine(table);
    file_limit_restore();
    return table;
}
