/* A first pass over a perf.data file, which learns what a capture must know before its first row.
 */
#pragma once

#include "convert/perf/file.h"
#include "os/tracepoint.h"

typedef struct PerfSurvey {
    PerfFile *file;
    int64_t start_ns;
    int64_t end_ns;
    int32_t title_pid;        /* the process with the most samples, or else the most records */
    const PerfEvent *sampled; /* the first event that is no tracepoint; or NULL */
    int64_t sample_period_ns; /* 0 unless that event's samples stand for time */
    bool has_switch_records;  /* from --switch-events */
    bool has_traced_switches; /* sched:sched_switch, on whole cores */
    uint64_t kernel_text_address;
} PerfSurvey;

bool perf_survey(PerfFile *file, PerfSurvey *survey, GError **error);

/* Whether the event's samples are imported. A hybrid processor has one such event for each class of
 * core. */
bool perf_survey_is_sampled(const PerfSurvey *survey, const PerfEvent *event);

/* The format of one of the scheduler's tracepoints; NULL for any other event. */
const TraceFormat *perf_event_format(const PerfFile *file, const PerfEvent *event);

/* Whether the file is from the kernel that runs now, and from this boot of it. */
bool perf_survey_is_of_this_boot(const PerfSurvey *survey);
