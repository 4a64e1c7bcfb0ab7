/* The frames before a change and, by a replay, after it. */
#include <math.h>

#include "analysis/predict/limit.h"
#include "analysis/predict/question.h"
#include "analysis/query/view.h"

/* Readings whose means lie further apart than this share of the frames' get a note. */
#define NOTABLE_SPREAD 0.05

static const Column columns[] = {
    {"statistic", "Frames", COLUMN_TEXT, COLUMN_SHOWN},
    {"before", "Before", COLUMN_DURATION, COLUMN_SHOWN},
    {"after", "Predicted", COLUMN_DURATION, COLUMN_SHOWN},
    {"low", "Low", COLUMN_DURATION, COLUMN_SHOWN},
    {"high", "High", COLUMN_DURATION, COLUMN_SHOWN},
    {"gain", "Gain", COLUMN_PERCENT, COLUMN_SHOWN},
    {"least_gain", "At least", COLUMN_PERCENT, COLUMN_EXTRA},
    {"most_gain", "At most", COLUMN_PERCENT, COLUMN_EXTRA},
    {"frames", "Frames replayed", COLUMN_COUNT, COLUMN_EXTRA},
};

static Table *run(const Filter *filter, GError **error)
{
    static const char *const names[] = {"mean", "median", "p99", "max"};
    g_auto(Question) question = {0};
    if (!question_read(&question, filter, error))
        return NULL;
    Predictor *predictor = question.predictor;
    const Workload *workload = predictor->workload;
    Prediction prediction = predictor_predict(predictor, &question.change);
    Table *table = TABLE_NEW(columns);
    for (FrameStatistic i = 0; i < FRAME_STATISTIC_COUNT; i++)
        TABLE_ADD(table, cell_text(names[i]), cell_integer(llround(predictor->before_ns[i])),
                  cell_integer(llround(prediction.after_ns[i])),
                  cell_integer(llround(prediction.calm_low_ns[i])),
                  cell_integer(llround(prediction.high_ns[i])),
                  cell_real(predictor_gain(predictor, i, prediction.after_ns[i])),
                  cell_real(predictor_gain(predictor, i, prediction.high_ns[i])),
                  cell_real(predictor_gain(predictor, i, prediction.low_ns[i])),
                  cell_if(workload->has_frames, cell_integer(workload->frames->len)));
    limit_describe(predictor, &question.change, table);
    if (prediction.spread_ns > NOTABLE_SPREAD * predictor->before_ns[FRAME_MEAN])
        table_note(
            table,
            "The capture leaves open whether a thread would wait for another, a sleep "
            "keeps a deadline, or jobs move between threads. The range spans both readings.");
    question_label(&question, table);
    return table;
}

const View prediction_view = {
    .name = "prediction",
    .summary = "The frames if some work were faster, as \"tickscope predict\" gives them",
    .parameters = PARAMETERS(QUESTION_PARAMETERS),
    .unlisted = true,
    .run = run};
