/* Captures that the title starts and ends itself. docs/recording.md describes --control-fd. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/runtime/process.h"
#include "target/runtime/session.h"
#include "target/runtime/spawn.h"
#include "target/runtime/text.h"

#define BEGIN_PATIENCE_MS 30000
#define END_PATIENCE_MS 120000
#define SAMPLE_RATE_LIMIT_HZ 10000
#define RING_MEMORY_MB 256

/* Out of the way of the numbers that a title expects to get, or to dup2 onto. */
#define HIGH_FD 200

#define LISTENED_KINDS                                                                             \
    (TICKSCOPE_CAPTURE_FUNCTION_SUMMARY | TICKSCOPE_CAPTURE_FUNCTION_DETAILS |                     \
     TICKSCOPE_CAPTURE_CALLGRAPH | TICKSCOPE_CAPTURE_INSTRUCTION_TRACE)

typedef enum Phase {
    PHASE_IDLE,
    PHASE_CHANGING, /* one thread is beginning or ending it, and owns the other fields */
    PHASE_RUNNING
} Phase;

typedef struct CommandLine {
    char *arguments[24];
    int count;
    char numbers[24][12];
    char path[PATH_MAX + 4];
} CommandLine;

static struct {
    Phase phase; /* under the process's lock */
    pid_t pid;   /* whose it is: a child does not inherit a capture */
    int control_fd;
    ino_t control_inode;
    Spawn spawn;
    CommandLine command;
} capture;

static void add_word(CommandLine *command, const char *word)
{
    command->arguments[command->count++] = (char *)word;
}

static void add_number(CommandLine *command, const char *option, uint32_t number, uint32_t limit)
{
    add_word(command, option);
    char *text = command->numbers[command->count];
    snprintf(text, sizeof *command->numbers, "%u", number < limit ? number : limit);
    add_word(command, text);
}

static bool make_command(CommandLine *command, const TickscopeCaptureOptions *options)
{
    memset(command, 0, sizeof *command);
    add_word(command, "tickscope");
    add_word(command, "record");
    add_number(command, "--pid", getpid(), INT_MAX);
    add_number(command, "--control-fd", SPAWN_CONTROL_FD, INT_MAX);
    if (!(options->with & TICKSCOPE_WITH_SAMPLES))
        add_number(command, "--sample-rate", 0, 0);
    else if (options->sample_rate_hz)
        add_number(command, "--sample-rate", options->sample_rate_hz, SAMPLE_RATE_LIMIT_HZ);
    if (!(options->with & TICKSCOPE_WITH_SWITCH_STACKS))
        add_word(command, "--no-switch-stacks");
    if (options->with & TICKSCOPE_WITH_FILE_IO)
        add_word(command, "--file-io");
    if (options->with & (TICKSCOPE_WITH_HEAP | TICKSCOPE_WITH_MAPPINGS |
                         TICKSCOPE_WITH_CUSTOM_ALLOCATORS | TICKSCOPE_WITH_PAGE_FAULTS))
        add_word(command, "--memory");
    if (options->with & TICKSCOPE_WITH_GPU)
        add_word(command, "--gpu");
    if (options->storage != TICKSCOPE_STORAGE_LINEAR)
        add_number(command, "--ring-memory",
                   options->event_memory_mb ? options->event_memory_mb : RING_MEMORY_MB, 1 << 20);
    else if (options->event_memory_mb)
        add_number(command, "--event-memory", options->event_memory_mb, TITLE_MEMORY_LIMIT_MB);

    Text path = text_of(options->path, options->flags & 3, sizeof command->path - 1);
    text_measure(&path);
    text_copy(&path, command->path);
    if (path.size_bytes > 0) {
        add_word(command, "-o");
        add_word(command, command->path);
    }
    return path.size_bytes < PATH_MAX;
}

typedef enum Answer {
    ANSWER_GIVEN,
    ANSWER_EXITED,
    ANSWER_SILENT
} Answer;

static Answer await_byte(char expected, int patience_ms)
{
    uint64_t deadline_ms = title_ticks(TITLE_CLOCK_MONOTONIC) / 1000000 + patience_ms;
    for (int64_t left_ms = patience_ms; left_ms > 0;
         left_ms = (int64_t)(deadline_ms - title_ticks(TITLE_CLOCK_MONOTONIC) / 1000000)) {
        poll(&(struct pollfd){.fd = capture.control_fd, .events = POLLIN}, 1, (int)left_ms);
        char byte;
        ssize_t size = recv(capture.control_fd, &byte, 1, MSG_DONTWAIT);
        if (size == 1 && byte == expected)
            return ANSWER_GIVEN;
        if (size == 0 || (size < 0 && errno != EAGAIN))
            return ANSWER_EXITED;
    }
    return ANSWER_SILENT;
}

/* The title may have closed the socket, and opened something else under its number. */
static bool control_is_ours(void)
{
    struct stat status;
    return process_stat(capture.control_fd, "", &status, AT_EMPTY_PATH) &&
           S_ISSOCK(status.st_mode) && status.st_ino == capture.control_inode;
}

static void hang_up(Answer answer)
{
    if (control_is_ours())
        close(capture.control_fd);
    /* A recorder that is stopped must not hold the title for ever; its go-between is left. */
    spawn_settle(&capture.spawn, answer != ANSWER_SILENT);
}

static int start_recorder(const TickscopeCaptureOptions *options)
{
    if (!make_command(&capture.command, options))
        return TICKSCOPE_INVALID;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return TICKSCOPE_FAILED;
    capture.control_fd = fcntl(ends[0], F_DUPFD_CLOEXEC, HIGH_FD);
    if (capture.control_fd < 0)
        capture.control_fd = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(ends[0]);
    struct stat status;
    capture.spawn = (Spawn){0};
    bool spawned = process_stat(capture.control_fd, "", &status, AT_EMPTY_PATH);
    capture.control_inode = spawned ? status.st_ino : 0;
    spawned = spawned && spawn_recorder(&capture.spawn, capture.command.arguments, ends[1]);
    close(ends[1]);

    Answer answer = spawned ? await_byte('R', BEGIN_PATIENCE_MS) : ANSWER_EXITED;
    if (answer != ANSWER_GIVEN) {
        hang_up(answer);
        return TICKSCOPE_FAILED;
    }
    spawn_settle(&capture.spawn, false);
    return TICKSCOPE_OK;
}

static int stop_recorder(void)
{
    Answer answer = ANSWER_SILENT;
    if (control_is_ours()) {
        send(capture.control_fd, "E", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        answer = await_byte('D', END_PATIENCE_MS);
    }
    hang_up(answer);
    return answer == ANSWER_GIVEN ? TICKSCOPE_OK : TICKSCOPE_FAILED;
}

static Phase own_phase(void)
{
    return capture.pid == process_own_pid() ? capture.phase : PHASE_IDLE;
}

/* Also brings the session up to date. Returns false if the capture was not in the phase `from`. */
static bool change_phase(Phase from, Phase to)
{
    Shelter shelter;
    if (!process_lock(&shelter))
        return false;
    session_update(true);
    bool is_taken = session_is_wanted() && !session_keeper_yields();
    bool allowed = own_phase() == from && (from != PHASE_IDLE || !is_taken);
    if (allowed) {
        capture.pid = process_own_pid();
        capture.phase = to;
    }
    process_unlock(&shelter);
    return allowed;
}

/* Keeps errno, and keeps the thread from being cancelled half way. */
typedef struct Guard {
    int error;
    int cancel_state;
} Guard;

static Guard guard_enter(void)
{
    Guard guard = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    return guard;
}

static int guard_leave(Guard guard, int status)
{
    pthread_setcancelstate(guard.cancel_state, NULL);
    errno = guard.error;
    return status;
}

int tickscope_begin_capture(uint32_t kind, const TickscopeCaptureOptions *options)
{
    static const TickscopeCaptureOptions defaults = {.size_bytes = sizeof defaults,
                                                     .with = TICKSCOPE_WITH_SAMPLES |
                                                             TICKSCOPE_WITH_SWITCH_STACKS};
    options = options ? options : &defaults;
    if (kind & ~(TICKSCOPE_CAPTURE_TIMING | LISTENED_KINDS))
        return TICKSCOPE_UNSUPPORTED;
    if (kind == 0 || options->size_bytes < sizeof *options)
        return TICKSCOPE_INVALID;
    if (kind != TICKSCOPE_CAPTURE_TIMING)
        return tickscope_capture_state() ? TICKSCOPE_BUSY : TICKSCOPE_NO_LISTENER;
    if (!change_phase(PHASE_IDLE, PHASE_CHANGING))
        return TICKSCOPE_BUSY;
    Guard guard = guard_enter();
    int status = process_is_sandboxed() ? TICKSCOPE_FAILED : start_recorder(options);
    change_phase(PHASE_CHANGING, status == TICKSCOPE_OK ? PHASE_RUNNING : PHASE_IDLE);
    return guard_leave(guard, status);
}

int tickscope_end_capture(int discard)
{
    (void)discard; /* a timing capture is always kept */
    if (!change_phase(PHASE_RUNNING, PHASE_CHANGING))
        return TICKSCOPE_OK;
    Guard guard = guard_enter();
    int status = process_is_sandboxed() ? TICKSCOPE_FAILED : stop_recorder();
    change_phase(PHASE_CHANGING, PHASE_IDLE);
    return guard_leave(guard, status);
}

uint32_t tickscope_capture_state(void)
{
    Shelter shelter;
    if (!tickscope_may_record() && __atomic_load_n(&capture.phase, __ATOMIC_RELAXED) == PHASE_IDLE)
        return 0;
    if (!process_lock(&shelter))
        return 0;
    session_update(false);
    bool recording = own_phase() == PHASE_RUNNING || session_is_wanted();
    process_unlock(&shelter);
    return recording ? TICKSCOPE_CAPTURE_TIMING : 0;
}
