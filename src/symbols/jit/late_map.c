#include "symbols/jit/late_map.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/duration.h"
#include "symbols/jit/code.h"
#include "symbols/jit/file.h"
#include "symbols/jit/names.h"
#include "symbols/jit/perf_map.h"

#define FILL_BYTES (1 << 20)

typedef struct LateMapNames {
    NameSource source;
    JitSymbols symbols;
} LateMapNames;

static pid_t pid_of_module(Capture *capture, const ModuleRow *module)
{
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_MAPPINGS); id++) {
        const MappingRow *mapping = capture_find(capture, STREAM_MAPPINGS, id);
        const ProcessRow *process =
            mapping && mapping->module_id == module->id
                ? capture_find(capture, STREAM_PROCESSES, mapping->process_id)
                : NULL;
        if (process)
            return (pid_t)process->pid;
    }
    return 0;
}

static JitFile *open_in_symbol_paths(char **paths, const char *name)
{
    for (; paths && *paths; paths++) {
        g_autofree char *path = g_build_filename(*paths, name, NULL);
        struct stat status;
        JitFile *file = lstat(path, &status) == 0
                            ? jit_file_open(&(JitOwner){.user = status.st_uid}, AT_FDCWD, path)
                            : NULL;
        if (file)
            return file;
    }
    return NULL;
}

/* The map must be newer than the capture, and no later process may have the pid. */
static JitFile *open_in_tmp(Capture *capture, pid_t pid, const char *name)
{
    const MachineRow *machine = capture_find(capture, STREAM_MACHINE, 1);
    if (!machine || !g_str_equal(machine->host, g_get_host_name()))
        return NULL;
    JitOwner owner = jit_owner_of(pid, 0);
    if (owner.started_real_ns >
        machine->real_time_ns - machine->monotonic_time_ns + capture_end_ns(capture))
        return NULL;
    owner.started_real_ns = machine->real_time_ns;
    g_autofree char *path = g_build_filename("/tmp", name, NULL);
    return jit_file_open(&owner, AT_FDCWD, path);
}

static bool describe(NameSource *source, uint64_t address, CodeLocations *places)
{
    const JitSymbol *symbol = jit_symbols_find(&((LateMapNames *)source)->symbols, address);
    if (symbol)
        jit_symbol_describe(symbol, address, places);
    else
        code_locations_add(places, &(CodeLocation){.name = JIT_PATH, .signature = JIT_PATH});
    return true;
}

static void clear(NameSource *source)
{
    jit_symbols_destroy(&((LateMapNames *)source)->symbols);
}

NameSource *late_map_names_new(Capture *capture, const ModuleRow *module, char **symbol_paths)
{
    LateMapNames *names = g_new0(LateMapNames, 1);
    names->source = (NameSource){.describe = describe, .clear = clear};
    jit_symbols_init(&names->symbols);
    pid_t pid = pid_of_module(capture, module);
    g_autofree char *name = g_strdup_printf(PERF_MAP_NAME_FORMAT, pid);
    g_autoptr(JitFile) file = open_in_symbol_paths(symbol_paths, name);
    if (!file)
        file = open_in_tmp(capture, pid, name);
    for (bool has_more = file != NULL; has_more && !names->symbols.is_full;) {
        jit_file_fill(file, NULL, FILL_BYTES);
        has_more = file->has_more;
        perf_map_read(&file->unread, !has_more, &names->symbols);
    }
    names->source.quality.has_symbols = names->symbols.size_bytes > 0;
    if (!names->source.quality.has_symbols && !module->has_symbols)
        name_source_set_problem(&names->source,
                                "generated code has no names; have the program write /tmp/%s, or "
                                "name a folder that holds that file with --symbol-path",
                                name);
    else if (!names->source.quality.has_symbols && *module->problem)
        name_source_set_problem(&names->source, "%s", module->problem);
    return &names->source;
}
