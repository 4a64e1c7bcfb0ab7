#include "record/jit/switches.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "os/environment.h"
#include "protocol/jit_switches.h"
#include "protocol/jvm_archive.h"
#include "record/privileges.h"
#include "symbols/binary/binary.h"
#include "symbols/binary/elf_file.h"
#include "symbols/jit/runtimes.h"

#define SCRIPT_LIMIT_BYTES 65536
#define WORD_SEPARATORS " \t\r\n\"'`;&|()=<>!"
#define INTERPRETER "^#![ \\t]*(?:\\S*/env[ \\t]+(?:-S[ \\t]*)?)?(\\S+)"
#define NODE_NAMES_CODE "perf[-_](basic[-_])?prof"
#define LIMITS_FILE_SIZE "\\bulimit( -\\w+)* -\\w*f |--fsize"

typedef struct Switch {
    JitRuntimeId runtime;
    const char *variable;
    const char *value;
    const char *separator; /* between the items of the variable */
    const char *own;       /* a regular expression: the user has made this choice already */
    const char *file;      /* in lib/; its path follows `value` */
    bool leaves_file;
    const char *prefix; /* goes before `value` in the variable */
} Switch;

static const Switch all_switches[] = {
    {JIT_MONO, "MONO_ENV_OPTIONS", MONO_MAP_FLAG, " ", MONO_NAMES_CODE, .leaves_file = true,
     .prefix = MONO_MAP_PREFIX},
    {JIT_MONO, "MONO_DEBUG", "disable_omit_fp", ",", .own = "disable_omit_fp"},
    {JIT_DOTNET, "DOTNET_PerfMapEnabled", DOTNET_DUMP_VALUE, "", DOTNET_NAMES_CODE,
     .leaves_file = true, .prefix = DOTNET_DUMP_PREFIX},
    /* .NET 10 otherwise dumps blocks of stubs that it has only reserved, fails, and ends the dump.
     */
    {JIT_DOTNET, "DOTNET_PerfMapStubGranularity", "6", "",
     .own = "_PerfMap(Enabled|StubGranularity)="},
    {JIT_JAVA, JVM_OPTIONS_VARIABLE, "-XX:+PreserveFramePointer", " ",
     .own = "PreserveFramePointer"},
    {JIT_JAVA, JVM_OPTIONS_VARIABLE, "-agentpath:", " ",
     "PerfMapAtExit|-agentpath:\\S*(perf|tickscope-jvm)", JVM_LIBRARY, .leaves_file = true},
    {JIT_NODE, NODE_FLAGS_VARIABLE, NODE_MAP_FLAG, " ", NODE_NAMES_CODE, .leaves_file = true},
    {JIT_NODE, NODE_FLAGS_VARIABLE, "--interpreted-frames-native-stack", " ",
     .own = "interpreted[-_]frames[-_]native[-_]stack"},
};

/* The library that takes a runtime's variable, and hands its switches to the runtime. */
static const char *const preloads[JIT_RUNTIME_COUNT] = {
    [JIT_JAVA] = JVM_LIBRARY, [JIT_NODE] = NODE_LIBRARY};

static unsigned runtime_named(const char *name)
{
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++) {
        if (g_str_equal(jit_runtimes[id].name, name))
            return 1U << id;
    }
    return 0;
}

bool jit_switches_check(const RecordOptions *options, GError **error)
{
    for (char **name = options->jit_runtimes; name && *name; name++) {
        if (g_str_equal(*name, "none") && !options->jit_runtimes[1])
            continue;
        if (!runtime_named(*name))
            return error_set(error,
                             "--jit does not take \"%s\" here; give some of mono, dotnet, java and "
                             "node, or none alone",
                             *name);
        if (options->hands_off || !options->command)
            return error_set(error, "--jit sets variables in a title as it is launched; %s",
                             options->hands_off ? "leave it or --hands-off out"
                                                : "leave it out of an attach");
    }
    return true;
}

static unsigned runtimes_in_text(const char *text)
{
    unsigned found = 0;
    g_auto(GStrv) words = g_strsplit_set(text, WORD_SEPARATORS, 0);
    for (char **word = words; *word; word++)
        found |= jit_runtimes_of_program(*word);
    return found;
}

/* The first line of a script, or all of a shell's. */
static char *read_script(const char *path)
{
    char *text = g_malloc0(SCRIPT_LIMIT_BYTES + 1);
    int fd = regular_file_open(path);
    if (fd < 0 || read(fd, text, SCRIPT_LIMIT_BYTES) < 0 || !g_str_has_prefix(text, "#!"))
        *text = '\0';
    if (fd >= 0)
        close(fd);
    if (!g_regex_match_simple("^[^\n]*sh\\b", text, G_REGEX_RAW, 0))
        text[strcspn(text, "\n")] = '\0';
    return text;
}

static unsigned runtimes_of_path(const char *path)
{
    g_autofree char *real_path = realpath(path, NULL);
    if (!real_path)
        return 0;
    g_autofree char *settings = g_strconcat(real_path, ".runtimeconfig.json", NULL);
    return jit_runtimes_of_program(real_path) | (access(settings, F_OK) == 0) << JIT_DOTNET;
}

/* False for a wrapper script, and for another processor, whose JVM would refuse the agent. */
static bool is_runtime(const char *path, JitRuntimeId id)
{
    g_autoptr(Binary) binary = path && runtimes_of_path(path) >> id & 1 ? binary_open(path) : NULL;
    return binary != NULL;
}

static bool is_node_or_its_script(const char *program, const char *script)
{
    g_autoptr(GRegex) pattern = g_regex_new(INTERPRETER, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    if (!g_regex_match(pattern, script, 0, &found))
        return is_runtime(program, JIT_NODE);
    g_autofree char *name = g_match_info_fetch(found, 1);
    g_autofree char *interpreter = g_find_program_in_path(name);
    return is_runtime(interpreter, JIT_NODE);
}

static char *library_path(const char *name)
{
    g_autofree char *helper = privileges_helper_path();
    g_autofree char *folder = g_canonicalize_filename("../../../lib", helper);
    return g_build_filename(folder, name, NULL);
}

/* Mono and .NET die of SIGXFSZ when their file reaches the limit. */
static bool limits_file_size(const char *given)
{
    struct rlimit limit;
    return (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) ||
           g_regex_match_simple(LIMITS_FILE_SIZE, given, G_REGEX_RAW, 0);
}

static bool jvm_writes_archive(char **command, char **environment)
{
    while (*command && !jvm_word_asks_for_archive(*command))
        command++;
    return *command || jvm_environment_asks_for_archive(environment);
}

/* Returns NULL if the switch's file is missing, or has a path that no variable can quote. */
static char *value_of(const Switch *setting)
{
    if (!setting->file)
        return g_strdup(setting->value);
    g_autofree char *path = library_path(setting->file);
    return access(path, R_OK) == 0 && !strpbrk(path, "\"\\")
               ? g_strconcat(setting->value, path, NULL)
               : NULL;
}

static void insert_argument(char ***command, const char *argument)
{
    guint count = g_strv_length(*command);
    *command = g_renew(char *, *command, count + 2);
    memmove(*command + 2, *command + 1, count * sizeof **command);
    (*command)[1] = g_strdup(argument);
}

/* Returns "NAME=VALUE". The user's items come last, and so prevail. */
static char *put_first(char ***environment, const Switch *setting, const char *value)
{
    g_autofree char *item =
        strchr(value, ' ') ? g_strconcat("\"", value, "\"", NULL) : g_strdup(value);
    g_autofree char *spelt = g_strconcat(setting->prefix ?: "", item, NULL);
    *environment =
        environment_put_first(*environment, setting->variable, setting->separator, spelt);
    return g_strconcat(setting->variable, "=", item, NULL);
}

static void preload(JitSwitches *switches, char ***environment, const char *library)
{
    g_autofree char *path = library_path(library);
    *environment = environment_preload(*environment, path);
    g_ptr_array_add(switches->settings, g_strconcat("LD_PRELOAD=", path, NULL));
}

void jit_switches_set(JitSwitches *switches, const RecordOptions *options, char ***command,
                      char ***environment)
{
    switches->settings = g_ptr_array_new_with_free_func(g_free);
    switches->launch.real_time_ns = g_get_real_time() * MICROSECOND_NS;
    if (options->hands_off || options->is_monitor)
        return;
    g_autofree char *program = g_find_program_in_path((*command)[0]);
    g_autofree char *script = program ? read_script(program) : g_strdup("");
    g_autofree char *words = g_strjoinv(" ", *command);
    g_autofree char *variables = g_strjoinv("\n", *environment);
    g_autofree char *given = g_strjoin("\n", words, script, variables, NULL);

    /* Unasked, only a JVM or a node that is launched itself gets switches, so that no other program
     * has a library preloaded. A JVM then takes them as arguments. */
    bool launches_jvm = is_runtime(program, JIT_JAVA);
    unsigned of_program = program ? runtimes_of_path(program) : 0;
    unsigned wanted = runtimes_in_text(words) | runtimes_in_text(script) | of_program;
    wanted = (wanted & ~(1U << JIT_JAVA | 1U << JIT_NODE)) | launches_jvm << JIT_JAVA |
             is_node_or_its_script(program, script) << JIT_NODE;
    switches->launch.runtimes_launched = wanted & (*script ? 1U << JIT_NODE : of_program);
    for (char **name = options->jit_runtimes; name && *name; name++)
        switches->launch.runtimes_asked |= runtime_named(*name);
    if (options->jit_runtimes)
        wanted = switches->launch.runtimes_asked;
    unsigned unable = (limits_file_size(given) ? 1U << JIT_MONO | 1U << JIT_DOTNET : 0) |
                      (launches_jvm && jvm_writes_archive(*command, *environment)) << JIT_JAVA;
    switches->launch.runtimes_asked |= wanted & unable;
    wanted &= ~unable;

    unsigned with_variables = 0;
    for (const Switch *setting = all_switches; setting < all_switches + G_N_ELEMENTS(all_switches);
         setting++) {
        if (!(wanted >> setting->runtime & 1) ||
            g_regex_match_simple(setting->own, given, G_REGEX_RAW, 0))
            continue;
        g_autofree char *value = value_of(setting);
        if (!value)
            continue;
        bool is_argument = setting->runtime == JIT_JAVA && launches_jvm;
        if (is_argument)
            insert_argument(command, value);
        g_ptr_array_add(switches->settings,
                        is_argument ? g_strdup(value) : put_first(environment, setting, value));
        with_variables |= !is_argument << setting->runtime;
        switches->launch.runtimes_with_files |= setting->leaves_file << setting->runtime;
    }
    for (int id = 0; id < JIT_RUNTIME_COUNT; id++) {
        if (with_variables >> id & 1 && preloads[id])
            preload(switches, environment, preloads[id]);
    }
    if (with_variables >> JIT_NODE & 1 && !options->jit_runtimes)
        *environment = g_environ_setenv(*environment, NODE_ALONE_VARIABLE, "1", TRUE);
}

void jit_switches_store(const JitSwitches *switches, Writer *writer)
{
    for (guint i = 0; switches->settings && i < switches->settings->len; i++)
        writer_add_metadata(writer, "jit_switch", "%s", (char *)switches->settings->pdata[i]);
}

void jit_switches_clear(JitSwitches *switches)
{
    g_clear_pointer(&switches->settings, g_ptr_array_unref);
}
