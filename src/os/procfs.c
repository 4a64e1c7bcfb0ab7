#include "os/procfs.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

#define ANCESTOR_LIMIT 1024

/* Numbers of fields in /proc/PID/stat, counted from the state. */
enum {
    FIELD_STATE = 0,
    FIELD_PARENT = 1,
    FIELD_PRIORITY = 15,
    FIELD_THREADS = 17,
    FIELD_BIRTH = 19,
    FIELD_EXIT_STATUS = 49
};

/* Leaves `*text` NULL if the task is gone. */
static void read_task_file(pid_t pid, pid_t tid, const char *name, char **text, size_t *size_bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
    g_file_get_contents(path, text, size_bytes, NULL);
}

bool procfs_stat(pid_t pid, pid_t tid, ProcStat *stat)
{
    /* The name may hold spaces and parentheses of its own. */
    g_autofree char *text = NULL;
    read_task_file(pid, tid, "stat", &text, NULL);
    char *open = text ? strchr(text, '(') : NULL;
    char *close = open ? strrchr(open, ')') : NULL;
    if (!close || !close[1])
        return false;
    g_auto(GStrv) fields = g_strsplit(close + 2, " ", FIELD_BIRTH + 2);
    if (g_strv_length(fields) <= FIELD_BIRTH)
        return false;
    *stat = (ProcStat){.state = fields[FIELD_STATE][0],
                       .parent_pid = strtol(fields[FIELD_PARENT], NULL, 10),
                       .priority = strtol(fields[FIELD_PRIORITY], NULL, 10),
                       .thread_count = strtol(fields[FIELD_THREADS], NULL, 10),
                       .birth_ticks = strtoull(fields[FIELD_BIRTH], NULL, 10)};
    *close = '\0';
    g_strlcpy(stat->name, open + 1, sizeof stat->name);
    return true;
}

bool procfs_stat_live_process(pid_t pid, ProcStat *stat)
{
    return procfs_stat(pid, pid, stat) && (!strchr("ZX", stat->state) || stat->thread_count > 1);
}

int procfs_exit_status(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    const char *close = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(close && close[1] ? close + 2 : "", " ", 0);
    return g_strv_length(fields) > FIELD_EXIT_STATUS ? strtol(fields[FIELD_EXIT_STATUS], NULL, 10)
                                                     : -1;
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
    ProcStat stat;
    for (int generation = 0; generation < ANCESTOR_LIMIT; generation++) {
        if (pid == root_pid || (generation > 0 && pid == adopter_pid))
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
        if (pid == root_pid || (adopter_pid && stat.parent_pid == adopter_pid)) {
            g_array_prepend_val(tree, pid);
        } else {
            g_hash_table_steal_extended(children, parent, NULL, &siblings);
            g_hash_table_insert(children, parent, g_slist_prepend(siblings, GINT_TO_POINTER(pid)));
        }
    }
    for (size_t i = 0; i < tree->len; i++) {
        GSList *link =
            g_hash_table_lookup(children, GINT_TO_POINTER(g_array_index(tree, pid_t, i)));
        for (; link; link = link->next)
            g_array_append_vals(tree, &(pid_t){GPOINTER_TO_INT(link->data)}, 1);
    }
    return tree;
}

int64_t procfs_status(pid_t pid, pid_t tid, const char *key)
{
    g_autofree char *text = NULL;
    read_task_file(pid, tid, "status", &text, NULL);
    g_autofree char *label = g_strdup_printf("\n%s:\t", key);
    char *line = text ? strstr(text, label) : NULL;
    if (!line)
        return -1;
    *strchrnul(line + 1, '\n') = '\0';
    return strtoll(strrchr(line, '\t'), NULL, 10);
}

char **procfs_arguments(pid_t pid)
{
    size_t size_bytes = 0;
    g_autofree char *text = NULL;
    read_task_file(pid, pid, "cmdline", &text, &size_bytes);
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

int64_t procfs_resident_bytes(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);
    g_autofree char *text = NULL;
    const char *pages = g_file_get_contents(path, &text, NULL, NULL) ? strchr(text, ' ') : NULL;
    return pages ? g_ascii_strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}
