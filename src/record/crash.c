#include "record/crash.h"

#include <signal.h>

#include "base/duration.h"
#include "base/error.h"
#include "builder/tasks.h"
#include "os/exit_signal.h"
#include "record/live/feed.h"
#include "store/read/crash.h"

static void keep_stack(Registry *registry, const Thread *thread, LastStack stack)
{
    stack.thread = g_rc_box_acquire((Thread *)thread);
    thread_unref(registry->last_stack.thread);
    registry->last_stack = stack;
}

void crash_note_signal(Builder *builder, const Thread *thread, int signal_number,
                       bool is_for_thread, int64_t stack_id)
{
    /* A signal that dumps core reaches one thread first, and the others then die with it. Any other
     * signal kills all threads alike, and the main one says most. */
    const LastStack *last = &builder->registry->last_stack;
    bool is_main = thread->row.tid == thread->process->row.pid;
    if (thread->process->row.is_title && !last->took_signal &&
        (is_for_thread || is_main || !last->signal_number))
        keep_stack(builder->registry, thread,
                   (LastStack){.stack_id = stack_id,
                               .signal_number = signal_number,
                               .took_signal = is_for_thread});
}

void crash_note_sample(Builder *builder, const Thread *thread, int64_t time_ns, int64_t stack_id)
{
    if (thread->process->row.is_title && stack_id)
        keep_stack(builder->registry, thread,
                   (LastStack){.stack_id = stack_id, .time_ns = time_ns});
}

static void describe_stack(GString *sentence, const LastStack *last, int64_t end_ns)
{
    const ThreadRow *row = last->thread ? &last->thread->row : NULL;
    g_autofree char *thread =
        row ? g_strdup_printf("thread %s (%ld)", row->name ? row->name : "", row->tid) : NULL;
    if (last->took_signal)
        g_string_append_printf(sentence, " in %s%s", thread, last->stack_id ? ", at:" : ".");
    else if (last->signal_number && last->stack_id)
        g_string_append_printf(sentence,
                               ", which ended all its threads at once. Its %s was at:", thread);
    else if (last->stack_id)
        g_string_append_printf(sentence,
                               ". Only BPF shows which thread took it. The last known stack is a "
                               "sample of %s, %s before the end:",
                               thread, duration_format(MAX(end_ns - last->time_ns, 0)).text);
    else
        g_string_append(sentence, ". Its thread and its stack are not known.");
}

char *crash_store(Builder *builder, int exit_signal, bool was_asked_to_end)
{
    const Process *title = builder->registry->title;
    const LastStack *last = &builder->registry->last_stack;
    int number = exit_signal ? exit_signal : last->signal_number;
    bool is_request =
        number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    if (!title || !number || (is_request && was_asked_to_end))
        return NULL;

    g_autofree char *signal_name = exit_signal_name(number);
    GString *sentence = g_string_new(NULL);
    g_string_printf(sentence, "%s (%ld) died of %s",
                    title->row.name ? title->row.name : "The title", title->row.pid, signal_name);
    describe_stack(sentence, last, title->row.end_ns ? title->row.end_ns : clock_now_ns());
    writer_add_metadata(builder->writer, CRASH_KEY, "%s", sentence->str);
    if (last->stack_id)
        writer_add_metadata(builder->writer, CRASH_STACK_KEY, "%ld", last->stack_id);
    return g_string_free(sentence, FALSE);
}

void crash_tell(const RecordOptions *options, const char *sentence, const char *path)
{
    g_autoptr(Capture) capture =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? capture_open(path, NULL) : NULL;
    g_auto(GStrv) stored = capture ? capture_describe_crash(capture) : NULL;
    char **lines = stored && *stored ? stored : (char *[]){(char *)sentence, NULL};
    if (options->feed_fd >= 0) {
        g_autofree char *text = g_strjoinv("\n", lines);
        feed_tell(options, FEED_CRASHED, 0, 0, text);
        return;
    }
    for (char **line = lines; *line; line++)
        say("%s%s", line == lines ? "" : "    ", *line);
}
