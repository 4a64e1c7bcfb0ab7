#include "analysis/scheduling/wait.h"

#include <inttypes.h>

#include "analysis/query/label.h"
#include "store/streams/rows_locks.h"
#include "store/streams/system_calls.h"

typedef struct SystemCall {
    const char *name;
    WaitReason reason;
} SystemCall;

#define CALL(name, id, reason) [id] = {#name, REASON_##reason},

static const SystemCall system_calls[] = {SYSTEM_CALLS(CALL)};

static SystemCall system_call_of(const ThreadStateRow *row)
{
    uint64_t number = row->system_call;
    return number < G_N_ELEMENTS(system_calls) ? system_calls[number] : (SystemCall){0};
}

const char *wait_system_call(const Filter *filter, const ThreadStateRow *row)
{
    if (row->system_call <= 0)
        return NULL;
    if (row->system_call / SYSTEM_CALL_OTHER_I386 == 1)
        return label_printf(filter, "32-bit system call %" PRId64,
                            row->system_call - SYSTEM_CALL_OTHER_I386);
    const char *name = system_call_of(row).name;
    return name ? name : label_printf(filter, "system call %" PRId64, row->system_call - 1);
}

static WaitReason reason_of_futex(int64_t kind)
{
    switch (kind) {
    case LOCK_CONDITION:
        return REASON_CONDITION;
    case LOCK_SEMAPHORE:
        return REASON_SEMAPHORE;
    case LOCK_BARRIER:
        return REASON_BARRIER;
    case LOCK_JOIN:
        return REASON_JOIN;
    default:
        return lock_kind_is_held(kind) ? REASON_LOCK : REASON_FUTEX;
    }
}

WaitReason wait_reason(const ThreadStateRow *row)
{
    if (row->state == THREAD_RUNNING)
        return REASON_NONE;
    if (row->state == THREAD_READY)
        return REASON_CORE;
    if (row->wait_flags & WAIT_STOPPED)
        return REASON_STOPPED;
    if (row->wait_flags & WAIT_FOR_DISK)
        return REASON_DISK;
    if (row->lock_kind)
        return reason_of_futex(row->lock_kind);
    if (system_call_of(row).reason)
        return system_call_of(row).reason;
    return row->wait_flags & WAIT_UNINTERRUPTIBLE ? REASON_KERNEL : REASON_OTHER;
}

const char *wait_reason_name(const ThreadStateRow *row)
{
#define REASON(id, name) [REASON_##id] = (name),
    static const char *const names[] = {WAIT_REASONS(REASON)};
#undef REASON
    return names[wait_reason(row)];
}

bool wait_is_plumbing(Capture *capture, const StackEntry *entry)
{
    static const char *const modules[] = {"libc.so",      "libc-2.",   "libpthread", "libstdc++",
                                          "libc++",       "ld-linux",  "ld-musl",    "[vdso]",
                                          "libtickscope", "libvulkan", "libvk_",     "libVkLayer"};
    static const char *const windows_modules[] = {"ntdll.",         "win32u.",    "kernel32.dll",
                                                  "kernelbase.dll", "user32.dll", "ucrtbase.dll",
                                                  "msvcrt.dll",     "msvcp1",     "libwinpthread"};
    static const char *const functions[] = {"std::", "__gnu_cxx::", "__gthread"};
    const char *module = label_module(capture, entry->frame->module_id);
    const char *function = capture_function(capture, entry->location->function_id)->name;
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
        found |= g_str_has_prefix(module, modules[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(windows_modules); i++)
        found |= g_str_has_prefix(module, windows_modules[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        found |= g_str_has_prefix(function, functions[i]);
    return found;
}

/* 2 for the program's own code, 1 for its libraries' plumbing, 0 for the kernel. */
static int interest_of(Capture *capture, const StackEntry *entry)
{
    if (capture_module(capture, entry->frame->module_id)->kind == MODULE_KERNEL)
        return 0;
    return wait_is_plumbing(capture, entry) ? 1 : 2;
}

const char *wait_function(const Filter *filter, int64_t stack_id, int64_t *function_id)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(filter->capture, stack_id, entries);
    const StackEntry *best = NULL;
    int best_interest = -1;
    for (guint i = 0; i < entries->len && best_interest < 2; i++) {
        const StackEntry *entry = &g_array_index(entries, StackEntry, i);
        int interest = interest_of(filter->capture, entry);
        if (interest > best_interest) {
            best = entry;
            best_interest = interest;
        }
    }
    *function_id = best ? best->location->function_id : 0;
    return best ? label_stack_entry(filter, best) : NULL;
}

const char *wait_place(const Filter *filter, int64_t stack_id)
{
    int64_t function_id;
    const char *function = wait_function(filter, stack_id, &function_id);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    capture_expand_stack(filter->capture, stack_id, entries);
    for (guint i = 0; function && i < entries->len; i++) {
        const LocationRow *location = g_array_index(entries, StackEntry, i).location;
        if (location->function_id != function_id || !location->line)
            continue;
        g_autofree char *file =
            g_path_get_basename(capture_file(filter->capture, location->file_id)->path);
        return label_printf(filter, "%s (%s:%" PRId64 ")", function, file, location->line);
    }
    return function;
}

const char *wait_waker(const Filter *filter, const ThreadStateRow *row)
{
    switch (row->waker_kind) {
    case WAKER_THREAD:
        return row->waker_thread_id ? label_thread(filter, row->waker_thread_id)
                                    : "a thread outside the capture";
    case WAKER_INTERRUPT:
        return "interrupt";
    case WAKER_TIMER:
        return "timer";
    default:
        return NULL;
    }
}
