#include "convert/perf/survey.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/duration.h"
#include "base/each.h"
#include "base/error.h"

/* In choosing the title, one sample outweighs this many other records. */
#define SAMPLE_WEIGHT 1000000

typedef struct Tally {
    PerfSurvey *survey;
    GHashTable *weights; /* by pid */
    size_t most_weight;
} Tally;

static bool is_counter(const PerfEvent *event)
{
    return event->type != PERF_TYPE_TRACEPOINT &&
           !(event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY);
}

static const PerfEvent *first_counter(const PerfFile *file)
{
    FOR_EACH_POINTER (const PerfEvent, event, file->events) {
        if (is_counter(event))
            return event;
    }
    return NULL;
}

bool perf_survey_is_sampled(const PerfSurvey *survey, const PerfEvent *event)
{
    const PerfEvent *first = survey->sampled;
    return event == first ||
           (first && first->type == PERF_TYPE_HARDWARE && event->type == first->type &&
            event->config != first->config && (uint32_t)event->config == (uint32_t)first->config);
}

const TraceFormat *perf_event_format(const PerfFile *file, const PerfEvent *event)
{
    FOR_EACH_POINTER (const TraceFormat, format, file->formats) {
        if (event->type == PERF_TYPE_TRACEPOINT && event->config == format->id)
            return format;
    }
    return NULL;
}

static void note_kernel_text(PerfSurvey *survey, const PerfRecord *record)
{
    PerfBytes body = record->body;
    perf_take(&body, 24);
    uint64_t address = perf_take_number(&body, 8);
    perf_take(&body, record->header.type == PERF_RECORD_MMAP2 ? 32 : 0);
    g_autofree char *path = perf_text(body);
    if (g_str_equal(path, "[kernel.kallsyms]_text"))
        survey->kernel_text_address = address;
}

static void count_record(const PerfRecord *record, void *context)
{
    Tally *tally = context;
    PerfSurvey *survey = tally->survey;
    uint32_t type = record->header.type;
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
        note_kernel_text(survey, record);
    if (record->time_ns == 0)
        return;
    survey->start_ns = MIN(survey->start_ns, record->time_ns);
    survey->end_ns = MAX(survey->end_ns, record->time_ns);
    survey->has_switch_records |= type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
    survey->file->is_machine_wide |= type == PERF_RECORD_SAMPLE && record->pid == 0;
    if (record->pid <= 0)
        return;
    void *key = GINT_TO_POINTER(record->pid);
    size_t weight = GPOINTER_TO_SIZE(g_hash_table_lookup(tally->weights, key)) +
                    (type == PERF_RECORD_SAMPLE && is_counter(record->event) ? SAMPLE_WEIGHT : 1);
    g_hash_table_insert(tally->weights, key, GSIZE_TO_POINTER(weight));
    if (weight > tally->most_weight) {
        tally->most_weight = weight;
        survey->title_pid = record->pid;
    }
}

/* Cycles stand for time only where the kernel adjusts their period to keep a frequency. */
static int64_t period_ns_of(const PerfEvent *event)
{
    bool is_clock =
        event->type == PERF_TYPE_SOFTWARE &&
        (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
    bool is_cycles =
        event->type == PERF_TYPE_HARDWARE && (uint32_t)event->config == PERF_COUNT_HW_CPU_CYCLES;
    if (event->freq && event->sample_freq && (is_clock || is_cycles))
        return (int64_t)(SECOND_NS / event->sample_freq);
    return is_clock && event->sample_period <= SECOND_NS ? (int64_t)event->sample_period : 0;
}

bool perf_survey(PerfFile *file, PerfSurvey *survey, GError **error)
{
    *survey = (PerfSurvey){.file = file, .start_ns = INT64_MAX};
    g_autoptr(GHashTable) weights = g_hash_table_new(NULL, NULL);
    perf_file_read(file, false, count_record, &(Tally){survey, weights, 0});
    if (survey->title_pid == 0)
        return error_set(
            error, "%s has no record with a thread and a time; %s", file->path,
            file->is_cut ? "it is cut off or damaged"
                         : "record with \"perf record\", and without --no-timestamp or --threads");
    survey->sampled = first_counter(file);
    survey->sample_period_ns = survey->sampled ? period_ns_of(survey->sampled) : 0;
    FOR_EACH_POINTER (const PerfEvent, event, file->events) {
        const TraceFormat *format = perf_event_format(file, event);
        survey->has_traced_switches |=
            file->is_machine_wide && format && g_str_equal(format->name, "sched_switch");
    }
    return true;
}

/* The kernel's code lies somewhere else at each boot. */
bool perf_survey_is_of_this_boot(const PerfSurvey *survey)
{
    struct utsname system;
    const char *release = survey->file->kernel_release; /* a file that is cut off has none */
    if (uname(&system) != 0 || (release && !g_str_equal(release, system.release)))
        return false;
    if (!survey->kernel_text_address)
        return g_strcmp0(survey->file->host, system.nodename) == 0; /* it has no kernel frames */
    g_autofree char *wanted =
        g_strdup_printf("%016" PRIx64 " T _text\n", survey->kernel_text_address);
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[512] = "";
    while (symbols && fgets(line, sizeof line, symbols) && !g_str_has_suffix(line, " _text\n")) {
    }
    if (symbols)
        (void)fclose(symbols);
    return g_str_equal(line, wanted);
}
