#include "symbols/jit/code.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/duration.h"
#include "os/procfs.h"
#include "symbols/jit/file.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"
#include "symbols/jit/rules.h"

/* Each takes a few milliseconds. After so much, the recorder gets as long for its other work. */
#define MAP_FILL_BYTES (256 << 10)
#define DUMP_FILL_BYTES (1 << 20)
#define REST_NS (4 * MILLISECOND_NS)

/* A title could write faster than this reads. */
#define LAST_READING_NS (5 * SECOND_NS)

struct JitCode {
    JitOwner owner;
    int folder_fd; /* the process's /tmp */
    char *map_name;
    char *dump_name;
    JitFile *map_file; /* NULL until it exists */
    JitFile *dump_file;
    Jitdump dump;
    JitSymbols map_symbols;
    JitSymbols dump_symbols;
    int64_t read_ns;     /* when the files were last read */
    int64_t damaged_ns;  /* when the dump was found damaged, until its functions are dropped */
    bool map_has_ahead;  /* a line waits for its time */
    bool dump_has_ahead; /* a record of a later time has been read */
    bool has_withheld;   /* a function, while the files had yet to be read to their ends */
};

JitCode *jit_code_new(pid_t pid, int64_t alive_since_ns)
{
    JitCode *code = g_new0(JitCode, 1);
    code->owner = jit_owner_of(pid, alive_since_ns);
    jit_symbols_init(&code->map_symbols);
    jit_symbols_init(&code->dump_symbols);
    g_autofree char *folder = g_strdup_printf("/proc/%d/root/tmp", pid);
    code->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (code->folder_fd < 0)
        code->folder_fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    code->map_name = g_strdup_printf(PERF_MAP_NAME_FORMAT, code->owner.own_pid);
    code->dump_name = g_strdup_printf(JITDUMP_NAME_FORMAT, code->owner.own_pid);
    code->map_file = jit_file_find(&code->owner, code->map_name);
    code->dump_file = jit_file_find(&code->owner, code->dump_name);
    return code;
}

void jit_code_free(JitCode *code)
{
    if (code->folder_fd >= 0)
        close(code->folder_fd);
    g_free(code->map_name);
    g_free(code->dump_name);
    jit_file_free(code->map_file);
    jit_file_free(code->dump_file);
    jitdump_destroy(&code->dump);
    jit_symbols_destroy(&code->map_symbols);
    jit_symbols_destroy(&code->dump_symbols);
    g_free(code);
}

void jit_code_remove_files(const JitCode *code, const JitLaunch *launch, unsigned claimed)
{
    jit_launch_remove_files(launch, code->folder_fd, code->owner.own_pid, claimed);
}

void jit_code_open_dump(JitCode *code, const char *path)
{
    if (code->dump_file || code->dump.is_damaged || !code->owner.pid)
        return;
    g_autofree char *under_root = g_strdup_printf("/proc/%d/root%s", code->owner.pid, path);
    code->dump_file = jit_file_find(&code->owner, code->dump_name);
    if (!code->dump_file)
        code->dump_file = jit_file_open(&code->owner, AT_FDCWD, under_root);
    if (!code->dump_file)
        code->dump_file = jit_file_open(&code->owner, AT_FDCWD, path);
    code->read_ns = 0;
}

static bool is_behind(const JitCode *code)
{
    return (code->map_file && code->map_file->has_more) ||
           (code->dump_file && code->dump_file->has_more && !code->dump_has_ahead);
}

static void read_files(JitCode *code, const AddressSpace *space)
{
    if (!code->map_file && code->owner.pid)
        code->map_file = jit_file_open(&code->owner, code->folder_fd, code->map_name);
    if (!code->dump_file && !code->dump.is_damaged && code->owner.pid)
        code->dump_file = jit_file_open(&code->owner, code->folder_fd, code->dump_name);
    if (code->map_file) {
        jit_file_follow_rewrite(code->map_file);
        jit_file_fill(code->map_file, space, MAP_FILL_BYTES);
    }
    if (code->dump_file && !code->dump_has_ahead)
        jit_file_fill(code->dump_file, space, DUMP_FILL_BYTES);
    code->read_ns = clock_now_ns();
}

/* A map has no times. A line is taken to date from just after the reading that lacked it; but the
 * last line, which the file's own time dates, waits for that time. */
static void take_lines(JitCode *code, int64_t time_ns)
{
    JitFile *file = code->map_file;
    Bytes *unread = &file->unread;
    size_t held_bytes = 0;
    if (unread->size_bytes && time_ns < file->modified_ns && file->modified_ns <= code->read_ns) {
        const uint8_t *end = memrchr(unread->start, '\n', unread->size_bytes - 1);
        held_bytes = unread->size_bytes - (end ? end + 1 - unread->start : 0);
    }
    code->map_has_ahead = held_bytes > 0;
    unread->size_bytes -= held_bytes;
    perf_map_read(unread, time_ns == INT64_MAX && !file->has_more, &code->map_symbols);
    unread->size_bytes += held_bytes;
}

static void take_records(JitCode *code, int64_t time_ns)
{
    if (code->map_file)
        take_lines(code, time_ns);
    if (code->dump_file)
        code->dump_has_ahead = jitdump_read(&code->dump, &code->dump_file->unread, time_ns,
                                            code->read_ns, &code->dump_symbols);
    if (code->dump.is_damaged && code->dump_file) {
        g_clear_pointer(&code->dump_file, jit_file_free);
        code->damaged_ns = code->read_ns;
    }
    /* What follows the damage may have replaced any function. */
    if (code->damaged_ns && time_ns > code->damaged_ns && time_ns != INT64_MAX) {
        jit_symbols_destroy(&code->dump_symbols);
        jit_symbols_init(&code->dump_symbols);
        code->dump_symbols.has_lost_a_used = true;
        code->damaged_ns = 0;
    }
}

static bool take_flags(bool *first, bool *second)
{
    bool is_set = *first || *second;
    *first = *second = false;
    return is_set;
}

bool jit_code_advance(JitCode *code, AddressSpace *space, int64_t time_ns)
{
    take_records(code, time_ns);
    bool is_last = time_ns == INT64_MAX;
    bool reads = is_last || (is_behind(code) ? clock_now_ns() - code->read_ns >= REST_NS
                                             : time_ns > code->read_ns);
    if (reads) {
        int64_t deadline_ns = is_last ? clock_now_ns() + LAST_READING_NS : 0;
        do {
            read_files(code, space);
            take_records(code, time_ns);
        } while (is_behind(code) && code->read_ns < deadline_ns);
    }
    JitSymbols *map = &code->map_symbols, *dump = &code->dump_symbols;
    bool has_caught_up = code->has_withheld && !is_behind(code);
    code->has_withheld &= !has_caught_up;
    if (take_flags(&map->has_lost_a_used, &dump->has_lost_a_used) || has_caught_up)
        address_space_renew(space);
    return reads && !is_behind(code) && !code->map_has_ahead &&
           take_flags(&map->has_grown, &dump->has_grown);
}

const JitSymbol *jit_code_find(JitCode *code, uint64_t address)
{
    /* What has yet to be read may replace any function. */
    if (is_behind(code)) {
        code->has_withheld = true;
        return NULL;
    }
    JitSymbol *symbol = jit_symbols_find(&code->dump_symbols, address);
    if (!symbol)
        symbol = jit_symbols_find(&code->map_symbols, address);
    if (symbol)
        symbol->is_used = true;
    return symbol;
}

UnwindRule jit_code_rule(const JitCode *code, const JitSymbol *symbol, uint64_t pc, bool is_return)
{
    UnwindRule rule = jit_rule_from_eh_frame(symbol, pc - is_return);
    if (rule.kind == RULE_NONE && g_str_has_suffix(symbol->name, "OSR]"))
        rule.kind = RULE_OSR;
    if (rule.kind != RULE_NONE || is_return)
        return rule;
    uint8_t bytes[JIT_CODE_LIMIT_BYTES];
    size_t size_bytes = MIN(symbol->range.end - symbol->range.start, sizeof bytes);
    size_t offset = pc - symbol->range.start;
    if (offset < size_bytes &&
        process_read_memory(code->owner.pid, symbol->range.start, bytes, size_bytes))
        return jit_rule_from_code((Bytes){bytes, size_bytes}, offset);
    return rule;
}

bool jit_code_has_names(const JitCode *code)
{
    return code->map_symbols.size_bytes || code->dump_symbols.size_bytes ||
           (code->dump.has_header && code->dump.is_damaged);
}

char *jit_code_problem(const JitCode *code)
{
    if (code->dump.is_damaged)
        return g_strdup("its jitdump is damaged, so names from there on are missing");
    if (!jit_code_has_names(code))
        return g_strdup_printf("generated code has no names; have the program write /tmp/%s",
                               code->map_name);
    if (code->map_symbols.is_full || code->dump_symbols.is_full || is_behind(code))
        return g_strdup("it has too many functions to keep all names; record a younger process");
    return NULL;
}
