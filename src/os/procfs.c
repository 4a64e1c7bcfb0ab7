#include "os/procfs.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"

#define ANCESTOR_LIMIT 1024

/* Numbers of fields in /proc/PID/stat, counted from the state. */
enum {
    FIELD_PARENT = 1,
    FIELD_MINOR_FAULTS = 7,
    FIELD_MAJOR_FAULTS = 9,
    FIELD_KERNEL_TIME = 12,
    FIELD_PRIORITY = 15,
    FIELD_THREADS = 17,
    FIELD_BIRTH = 19,
    FIELD_RESIDENT_PAGES = 21,
    FIELD_EXIT_SIGNAL = 35,
    FIELD_CORE = 36,
    FIELD_EXIT_STATUS = 49,
    FIELD_COUNT
};

char *procfs_read(pid_t pid, const char *name, size_t *size_bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text;
    return g_file_get_contents(path, &text, size_bytes, NULL) ? text : g_strdup("");
}

uint32_t procfs_pid_namespace(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
    struct stat status;
    return stat(path, &status) == 0 ? (uint32_t)status.st_ino : 0;
}

bool procfs_stat(pid_t pid, pid_t tid, ProcStat *stat)
{
    g_autofree char *name = tid ? g_strdup_printf("task/%d/stat", tid) : g_strdup("stat");
    g_autofree char *text = procfs_read(pid, name, NULL);
    /* The task's name may hold spaces and parentheses of its own. */
    char *open = strchr(text, '(');
    char *close = open ? strrchr(open, ')') : NULL;
    if (!close || strlen(close) < 3)
        return false;
    int64_t fields[FIELD_COUNT] = {0};
    char *at = close + 3;
    for (int field = FIELD_PARENT; field < FIELD_COUNT; field++)
        fields[field] = strtoll(at, &at, 10);
    *stat = (ProcStat){.state = close[2],
                       .parent_pid = fields[FIELD_PARENT],
                       .priority = fields[FIELD_PRIORITY],
                       .thread_count = fields[FIELD_THREADS],
                       .core = fields[FIELD_CORE],
                       .exit_status = fields[FIELD_EXIT_STATUS],
                       .has_exit_signal = fields[FIELD_EXIT_SIGNAL] != 0,
                       .birth_ticks = fields[FIELD_BIRTH],
                       .minor_fault_count = fields[FIELD_MINOR_FAULTS],
                       .major_fault_count = fields[FIELD_MAJOR_FAULTS],
                       .kernel_ns = fields[FIELD_KERNEL_TIME] * (SECOND_NS / sysconf(_SC_CLK_TCK)),
                       .resident_bytes = fields[FIELD_RESIDENT_PAGES] * getpagesize()};
    *close = '\0';
    g_strlcpy(stat->name, open + 1, sizeof stat->name);
    return true;
}

bool procfs_stat_live_process(pid_t pid, ProcStat *stat)
{
    return procfs_stat(pid, pid, stat) && (!strchr("ZX", stat->state) || stat->thread_count > 1);
}

static GArray *list_numbers(const char *folder)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        pid_t number = strtol(name, NULL, 10);
        if (number > 0)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *procfs_processes(void)
{
    return list_numbers("/proc");
}

GArray *procfs_threads(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    return list_numbers(folder);
}

bool procfs_in_tree(pid_t pid, pid_t root_pid, pid_t adopter_pid)
{
    ProcStat stat = {0};
    for (int generation = 0; generation < ANCESTOR_LIMIT; generation++) {
        if (pid == root_pid || (pid == adopter_pid && stat.has_exit_signal))
            return true;
        if (!procfs_stat(pid, pid, &stat) || stat.parent_pid == 0)
            break;
        pid = stat.parent_pid;
    }
    return false;
}

GArray *procfs_tree(pid_t root_pid, pid_t adopter_pid)
{
    g_autoptr(GHashTable) children =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    g_autoptr(GArray) all = procfs_processes();
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (size_t i = all->len; i-- > 0;) {
        pid_t pid = g_array_index(all, pid_t, i);
        ProcStat stat;
        if (!procfs_stat_live_process(pid, &stat))
            continue;
        void *parent = GINT_TO_POINTER(stat.parent_pid);
        void *siblings = NULL;
        if (pid == root_pid ||
            (adopter_pid && stat.parent_pid == adopter_pid && stat.has_exit_signal)) {
            g_array_prepend_val(tree, pid);
        } else {
            g_hash_table_steal_extended(children, parent, NULL, &siblings);
            g_hash_table_insert(children, parent, g_slist_prepend(siblings, GINT_TO_POINTER(pid)));
        }
    }
    FOR_EACH (pid_t, tre, tree) {
        GSList *link = g_hash_table_lookup(children, GINT_TO_POINTER(*tre));
        for (; link; link = link->next)
            g_array_append_vals(tree, &(pid_t){GPOINTER_TO_INT(link->data)}, 1);
    }
    return tree;
}

char *thread_status_text(pid_t tid, const char *key)
{
    g_autofree char *label = g_strdup_printf("\n%s:\t", key);
    g_autofree char *status = procfs_read(tid, "status", NULL);
    g_autofree char *text = g_strconcat("\n", status, NULL);
    const char *line = strstr(text, label);
    const char *value = line ? line + strlen(label) : NULL;
    return value ? g_strndup(value, strcspn(value, "\n")) : NULL;
}

int64_t thread_status(pid_t tid, const char *key)
{
    g_autofree char *line = thread_status_text(tid, key);
    if (!line)
        return -1;
    const char *last = strrchr(line, '\t');
    return g_ascii_strtoll(last ? last : line, NULL, 10);
}

bool thread_has_exited(pid_t tid)
{
    g_autofree char *state = thread_status_text(tid, "State");
    return !state || state[0] == 'Z' || state[0] == 'X';
}

char **procfs_arguments(pid_t pid)
{
    size_t size_bytes;
    g_autofree char *text = procfs_read(pid, "cmdline", &size_bytes);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (size_t at = 0; at < size_bytes; at += strlen(text + at) + 1)
        g_strv_builder_add(arguments, text + at);
    return g_strv_builder_end(arguments);
}

char *procfs_program_name(pid_t pid, const char *task_name, bool fresh)
{
    bool cut = strlen(task_name) == TASK_NAME_BYTES - 1;
    if (fresh && !cut)
        return g_strdup(task_name);

    /* A script's name follows its interpreter's. */
    g_auto(GStrv) arguments = procfs_arguments(pid);
    for (int i = 0; i < 3 && arguments[i]; i++) {
        g_autofree char *name = g_path_get_basename(arguments[i]);
        const char *separator = strrchr(name, '\\'); /* Wine gives a program its Windows path */
        if (separator)
            memmove(name, separator + 1, strlen(separator));
        if (cut ? g_str_has_prefix(name, task_name) : g_str_equal(name, task_name))
            return g_steal_pointer(&name);
    }
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *executable = fresh ? NULL : g_file_read_link(link, NULL);
    if (executable && g_str_has_suffix(executable, " (deleted)"))
        *strrchr(executable, ' ') = '\0';
    return executable ? g_path_get_basename(executable) : g_strdup(task_name);
}

int64_t procfs_setting(const char *name, int64_t otherwise)
{
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? strtoll(text, NULL, 10) : otherwise;
}

bool procfs_check(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (self && strtol(self, NULL, 10) == getpid())
        return true;
    return error_set(error, "/proc is missing, or belongs to another PID namespace; mount this "
                            "one's own, as \"unshare --mount-proc\" does");
}

bool process_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size_bytes)
{
    return process_vm_readv(pid, &(struct iovec){bytes, size_bytes}, 1,
                            &(struct iovec){(void *)address, size_bytes}, 1,
                            0) == (ssize_t)size_bytes;
}

int64_t procfs_resident_bytes(pid_t pid)
{
    g_autofree char *text = procfs_read(pid, "statm", NULL);
    return strtoll(strchrnul(text, ' '), NULL, 10) * getpagesize();
}
