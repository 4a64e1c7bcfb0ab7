/* Writes a jitdump of what a JVM compiles. The JVM's own perf map is one snapshot, which misnames
 * all code that was freed before it, and which a killed JVM never writes. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "protocol/jit_switches.h"
#include "protocol/jitdump.h"
#include "target/jvm/jvmti.h"

#define NAME_LIMIT_BYTES 1024

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int dump_fd = -1;
static uint64_t function_count;

/* Records on their way to the dump. */
typedef struct Records {
    FILE *stream;
    char *bytes;
    size_t size_bytes;
} Records;

static void put_header(Records *records, JitdumpKind kind, size_t size_bytes)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    JitdumpRecord record = {kind, sizeof record + size_bytes,
                            now.tv_sec * 1000000000 + now.tv_nsec};
    fwrite(&record, sizeof record, 1, records->stream);
}

/* The dump ends once the recorder has removed it, or a write has failed. */
static void append(const void *bytes, size_t size_bytes)
{
    pthread_mutex_lock(&lock);
    struct stat status; /* libc has had fstat only since glibc 2.33 */
    if (dump_fd >= 0 && (syscall(SYS_fstat, dump_fd, &status) != 0 || status.st_nlink == 0 ||
                         write(dump_fd, bytes, size_bytes) != (ssize_t)size_bytes)) {
        close(dump_fd);
        dump_fd = -1;
    }
    pthread_mutex_unlock(&lock);
}

/* Closes `records`. The recorder reads code from the process, so the dump has none. */
static void finish_with_load(Records *records, const char *name, uint64_t address,
                             int32_t size_bytes)
{
    JitdumpLoad load = {getpid(),   0,
                        address,    address,
                        size_bytes, __atomic_add_fetch(&function_count, 1, __ATOMIC_RELAXED)};
    put_header(records, JITDUMP_LOAD, sizeof load + strlen(name) + 1);
    fwrite(&load, sizeof load, 1, records->stream);
    fwrite(name, strlen(name) + 1, 1, records->stream);
    if (fclose(records->stream) == 0)
        append(records->bytes, records->size_bytes);
    free(records->bytes);
}

static uint32_t line_at(const LineNumber *lines, int32_t count, int32_t location)
{
    const LineNumber *best = lines;
    for (const LineNumber *line = lines; line < lines + count; line++) {
        if (line->start_location <= location && line->start_location >= best->start_location)
            best = line;
    }
    return best->line;
}

/* Inlined code gets the line of its call in `method`. */
static void put_lines(Records *records, Interface *jvmti, void *method, const char *file,
                      uint64_t address, const CompileInfo *info)
{
    while (info && info->kind != COMPILE_INFO_INLINING)
        info = info->next;
    int32_t line_count = 0;
    LineNumber *lines = NULL;
    if (info && info->stack_count > 0 &&
        GET_LINE_NUMBER_TABLE(jvmti, method, &line_count, &lines) == 0 && line_count > 0) {
        uint64_t head[] = {address, info->stack_count};
        put_header(records, JITDUMP_DEBUG_INFO,
                   sizeof head + head[1] * sizeof(JitdumpLine) + strlen(file) + 1 +
                       (head[1] - 1) * sizeof JITDUMP_SAME_FILE);
        fwrite(head, sizeof head, 1, records->stream);
        for (const PcStack *stack = info->stacks; stack < info->stacks + head[1]; stack++) {
            int32_t location = stack->depth > 0 ? stack->locations[stack->depth - 1] : 0;
            JitdumpLine entry = {address, line_at(lines, line_count, location), 0};
            fwrite(&entry, sizeof entry, 1, records->stream);
            fwrite(file, strlen(file) + 1, 1, records->stream);
            file = JITDUMP_SAME_FILE;
            address = stack->end_address;
        }
    }
    DEALLOCATE(jvmti, lines);
}

/* "Lgame/Enemy;" becomes "game.Enemy". */
static const char *class_name(char *signature)
{
    signature[strcspn(signature, ";")] = '\0';
    for (char *slash = signature; (slash = strchr(slash, '/'));)
        *slash = '.';
    return signature + (*signature == 'L');
}

static void on_method(Interface *jvmti, void *method, int32_t size_bytes, uint64_t address,
                      int32_t map_length, const void *map, const CompileInfo *info)
{
    (void)map_length, (void)map;
    void *class = NULL;
    char *name = NULL, *descriptor = NULL, *signature = NULL, *file = NULL;
    Records records;
    if (GET_METHOD_NAME(jvmti, method, &name, &descriptor, NULL) == 0 &&
        GET_METHOD_DECLARING_CLASS(jvmti, method, &class) == 0 &&
        GET_CLASS_SIGNATURE(jvmti, class, &signature, NULL) == 0 &&
        (records.stream = open_memstream(&records.bytes, &records.size_bytes))) {
        char text[NAME_LIMIT_BYTES];
        if (GET_SOURCE_FILE_NAME(jvmti, class, &file) == 0) {
            const char *slash = strrchr(signature, '/');
            snprintf(text, sizeof text, "%.*s%s", slash ? (int)(slash - signature) : 0,
                     signature + 1, file);
            put_lines(&records, jvmti, method, text, address, info);
        }
        snprintf(text, sizeof text, "%s.%s%s", class_name(signature), name, descriptor);
        finish_with_load(&records, text, address, size_bytes);
    }
    DEALLOCATE(jvmti, name);
    DEALLOCATE(jvmti, descriptor);
    DEALLOCATE(jvmti, signature);
    DEALLOCATE(jvmti, file);
}

static void on_stub(Interface *jvmti, const char *name, uint64_t address, int32_t size_bytes)
{
    (void)jvmti;
    char text[NAME_LIMIT_BYTES];
    snprintf(text, sizeof text, "stub %s", name);
    Records records;
    if ((records.stream = open_memstream(&records.bytes, &records.size_bytes)))
        finish_with_load(&records, text, address, size_bytes);
}

/* Methods that were compiled while the JVM started have not been announced. */
static void on_start(Interface *jvmti)
{
    GENERATE_EVENTS(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

/* Under a limit on the size of files, a write could raise SIGXFSZ. */
static int open_dump(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return -1;
    char path[64];
    snprintf(path, sizeof path, "/tmp/" JITDUMP_NAME_FORMAT, getpid());
    unlink(path);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, JIT_FILE_MODE);
}

int Agent_OnLoad(Interface *vm, char *options, void *reserved);

/* Anything but 0 would keep the JVM from starting. */
__attribute__((visibility("default"))) int Agent_OnLoad(Interface *vm, char *options,
                                                        void *reserved)
{
    (void)options, (void)reserved;
    Interface *jvmti;
    const uint64_t capabilities[2] = {JVMTI_CAN_GET_SOURCE_FILE_NAME | JVMTI_CAN_GET_LINE_NUMBERS |
                                      JVMTI_CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS};
    if (dump_fd >= 0 || GET_ENV(vm, &jvmti, JVMTI_VERSION) != 0 ||
        ADD_CAPABILITIES(jvmti, capabilities) != 0 || (dump_fd = open_dump()) < 0)
        return 0;
    JitdumpHeader header = {JITDUMP_MAGIC, 1, sizeof header, .pid = getpid()};
    append(&header, sizeof header);

    AnyFunction *callbacks[] = {
        [0] = (AnyFunction *)on_start,
        [JVMTI_EVENT_COMPILED_METHOD_LOAD - JVMTI_EVENT_VM_INIT] = (AnyFunction *)on_method,
        [JVMTI_EVENT_DYNAMIC_CODE_GENERATED - JVMTI_EVENT_VM_INIT] = (AnyFunction *)on_stub};
    SET_EVENT_CALLBACKS(jvmti, callbacks, sizeof callbacks);
    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++) {
        if (callbacks[i])
            SET_EVENT_NOTIFICATION_MODE(jvmti, 1, JVMTI_EVENT_VM_INIT + (int)i, NULL);
    }
    return 0;
}
