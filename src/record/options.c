#include "record/options.h"

#include <dlfcn.h>

#include "base/duration.h"
#include "base/error.h"
#include "protocol/title_handshake.h"
#include "record/live/trigger.h"

/* Ends a trace of a call that would never return. */
#define TRACE_DURATION_NS (60 * SECOND_NS)

/* Sets of CaptureType, for options.def. */
enum {
    TIMING = 1 << CAPTURE_TIMING,
    HOOKS_ALL = 1 << CAPTURE_SUMMARY | 1 << CAPTURE_CALLGRAPH,
    TIMES = TIMING | HOOKS_ALL,
    TRACE = 1 << CAPTURE_INSTRUCTIONS
};

enum {
#define OPTION(field, ...) INDEX_##field,
#include "record/options.def"
#undef OPTION
};

#define UNWRAP(...) __VA_ARGS__
const Parameter record_parameters[] = {
#define OPTION(field, option, type, rest, ...) {option, PARAMETER_##type, .help = UNWRAP rest},
#include "record/options.def" // NOLINT(readability-duplicate-include): expanded anew
#undef OPTION
    {0}};

const RecordOption record_options[] = {
#define OPTION(field, option, type, rest, ...)                                                     \
    {&record_parameters[INDEX_##field], .offset = offsetof(RecordOptions, field), __VA_ARGS__},
#include "record/options.def" // NOLINT(readability-duplicate-include): expanded anew
#undef OPTION
    {0}};

static bool is_list(const Parameter *parameter)
{
    return parameter->kind == PARAMETER_LIST || parameter->kind == PARAMETER_LINES;
}

static void store(void *field, const Parameter *parameter, const Options *from)
{
    int64_t number = options_number(from, parameter->name);
    if (is_list(parameter))
        *(char ***)field = options_list(from, parameter->name);
    else if (parameter->kind == PARAMETER_TEXT)
        *(const char **)field = options_text(from, parameter->name);
    else if (parameter->kind == PARAMETER_FLAG)
        *(bool *)field = number;
    else if (parameter->kind == PARAMETER_INTEGER || parameter->kind == PARAMETER_CHOICE)
        *(int *)field = number;
    else
        *(int64_t *)field = number;
}

/* Sets the defaults that depend on other options, or on the environment. */
static bool derive(RecordOptions *to, const Options *from, GError **error)
{
    if (!options_has(from, "type") && listens(to))
        to->type = CAPTURE_CALLGRAPH;
    /* A trace's times mean nothing, so a trace takes no stacks. */
    bool traces = to->type == CAPTURE_INSTRUCTIONS;
    to->switch_stacks = !to->no_switch_stacks && !traces;
    if (traces)
        to->sample_rate_hz = 0;
    if (traces && !options_has(from, "duration"))
        to->duration_ns = TRACE_DURATION_NS;
    if (to->ring_ns > ENDLESS_RING_NS ||
        (options_has(from, "ring-memory") && !options_has(from, "ring")))
        to->ring_ns = ENDLESS_RING_NS;

    const char *variable = options_has(from, "scope") ? NULL : g_getenv("TICKSCOPE_SCOPE");
    int64_t scope = to->scope;
    bool valid =
        !variable || parameter_parse(&record_parameters[INDEX_scope], variable, &scope, error);
    g_prefix_error(error, "TICKSCOPE_SCOPE, the default of ");
    to->scope = scope;
    return valid;
}

static bool check_combination(const RecordOptions *options, const Options *from, GError **error)
{
    const struct {
        bool broken;
        const char *message;
    } rules[] = {
        {options->function && options->on_begin_capture,
         "--function and --on-begin-capture both say when to start; give one"},
        {options->type == CAPTURE_TIMING && listens(options),
         "a timing capture waits for no call; leave out --type, or use --track"},
        {options->type == CAPTURE_INSTRUCTIONS && !listens(options),
         "an instruction trace needs a start; add --function or --on-begin-capture"},
        {options->modules && !hooks_functions(options),
         "--module says where the functions to hook are; add --track, or change --type"},
        {options_has(from, "slower-than") && !options->function,
         "--slower-than picks among the calls of one function; add --function"},
        {options_has(from, "timeout") && !listens(options),
         "--timeout limits --function and --on-begin-capture; use --duration"},
        {options_has(from, "duration") && !options->duration_ns,
         "--duration cannot be zero; leave it out to record until the end"},
        {options_has(from, "ring") && !options->ring_ns,
         "--ring cannot be zero; give a time such as 10s"},
        {options->hands_off && (hooks_functions(options) || options->memory || options->locks ||
                                options->gpu || options->gpu_memory || options->usdt_probes),
         "hooks, --frame, --memory, --locks, --gpu and --usdt put code into the title; leave them "
         "or --hands-off out"},
        {(options->memory || options->locks) && !dlsym(RTLD_DEFAULT, "_dl_find_object"),
         "--memory and --locks need glibc 2.35 or later, and this machine's is older"},
        {options_has(from, "rearm") && !options->ring_ns, "--rearm saves a ring again; add --ring"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (rules[i].broken)
            return error_set(error, "%s", rules[i].message);
    }
    g_autoptr(Trigger) trigger = NULL;
    return !options->triggers || (trigger = trigger_new(options->triggers, error));
}

static bool check_type(CaptureType type, const Options *from, GError **error)
{
    for (const RecordOption *option = record_options; option->parameter; option++) {
        const char *name = option->parameter->name;
        bool is_off = option->parameter->kind == PARAMETER_FLAG && !options_number(from, name);
        if (!option->types || option->types & 1 << type || !options_has(from, name) || is_off)
            continue;
        g_autoptr(GString) types = g_string_new(NULL);
        for (int bit = -1; (bit = g_bit_nth_lsf(option->types, bit)) >= 0;)
            g_string_append_printf(types, "%s%s", types->len ? " or " : "",
                                   CAPTURE_TYPE_NAMES[bit]);
        return error_set(error, "--%s is for %s captures; leave out --%s, or change --type", name,
                         types->str, name);
    }
    return true;
}

bool record_options_read(RecordOptions *options, GHashTable *given, GError **error)
{
    const Options from = {given, {record_parameters}};
    *options = (RecordOptions){.control_fd = -1, .feed_fd = -1, .helper_fd = -1};
    if (!options_check(&from, error))
        return false;
    for (const RecordOption *option = record_options; option->parameter; option++) {
        if (options_text(&from, option->parameter->name))
            store((char *)options + option->offset, option->parameter, &from);
    }
    return derive(options, &from, error) && check_combination(options, &from, error) &&
           check_type(options->type, &from, error);
}

void record_options_clear(RecordOptions *options)
{
    for (const RecordOption *option = record_options; option->parameter; option++) {
        if (is_list(option->parameter))
            g_clear_pointer((char ***)((char *)options + option->offset), g_strfreev);
    }
}
