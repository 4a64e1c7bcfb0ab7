/* Predicts a title's frames after a change, with a range. docs/internals/prediction.md has the
 * method. */
#pragma once

#include "analysis/predict/variant.h"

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
    GArray *variants;
    double before_ns[FRAME_STATISTIC_COUNT];
} Predictor;

/* The arguments are those of workload_new. */
Predictor *predictor_new(const Filter *filter, const GPtrArray *patterns, GError **error);
void predictor_free(Predictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Predictor, predictor_free)

static inline Variant *predictor_likely(const Predictor *predictor)
{
    return &g_array_index(predictor->variants, Variant, 0);
}

/* Replays the likely reading, and returns the frames' mean. */
double predictor_try(Predictor *predictor, const Change *change);

typedef struct Prediction {
    double after_ns[FRAME_STATISTIC_COUNT];
    double low_ns[FRAME_STATISTIC_COUNT];
    double high_ns[FRAME_STATISTIC_COUNT];
    /* As `low_ns`, but also for a run that nothing disturbs, which is no gain of the change. */
    double calm_low_ns[FRAME_STATISTIC_COUNT];
    double spread_ns; /* between the means of the readings */
} Prediction;

/* Replays each variant. */
Prediction predictor_predict(Predictor *predictor, const Change *change);

/* How much shorter than before that is, in percent with two decimals. */
double predictor_gain(const Predictor *predictor, FrameStatistic statistic, double time_ns);

/* Says that the table is a prediction and of what, and why it may be further off than usual. */
void predictor_label(const Predictor *predictor, Table *table);
