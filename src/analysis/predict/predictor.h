/* Predicts a title's frames after a change, with a range. docs/internals/prediction.md has the
 * method. */
#pragma once

#include "analysis/predict/locked_code.h"
#include "analysis/predict/replay.h"

typedef enum FrameStatistic {
    FRAME_MEAN,
    FRAME_MEDIAN,
    FRAME_P99,
    FRAME_MAX,
    FRAME_STATISTIC_COUNT
} FrameStatistic;

typedef struct Predictor {
    Workload *workload;
    Graph *graph;
    GPtrArray *doubts;
    GArray *locked_code;
    GArray *no_locks;
    double before_ns[FRAME_STATISTIC_COUNT];
    /* Of the latest replay: */
    double *ends_ns;      /* by step */
    double *frames_ns;    /* by frame */
    int64_t full_lock_id; /* that is held all the time, and so stretched the frames; or 0 */
} Predictor;

/* The arguments are those of workload_new. */
Predictor *predictor_new(const Filter *filter, const GPtrArray *patterns, GError **error);
void predictor_free(Predictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Predictor, predictor_free)

typedef struct Change {
    const Speedup *speedups;
    guint speedup_count;
    double extent;          /* scales each speedup's share */
    int core_count;         /* 0 for those of the capture */
    const GArray *lock_ids; /* an id set of the locks that are taken away; may be NULL */
} Change;

ReplayPlan predictor_plan(const Predictor *predictor, const Change *change);

/* Replays the likely reading, and returns the frames' mean. */
double predictor_try(Predictor *predictor, const Change *change);

typedef struct Prediction {
    double after_ns[FRAME_STATISTIC_COUNT];
    double low_ns[FRAME_STATISTIC_COUNT];
    double high_ns[FRAME_STATISTIC_COUNT];
    double spread_ns; /* between the means of the readings */
} Prediction;

/* Replays each reading, and the likely one last. */
Prediction predictor_predict(Predictor *predictor, const Change *change);

/* How much shorter than before that is, in percent with two decimals. */
double predictor_gain(const Predictor *predictor, FrameStatistic statistic, double time_ns);

/* Says that the table is a prediction and of what, and why it may be further off than usual. */
void predictor_label(const Predictor *predictor, Table *table);
