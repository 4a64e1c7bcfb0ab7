/* The predicted gain for each tenth of a function's or an event's time that is saved. */
#include <math.h>

#include "analysis/predict/question.h"
#include "analysis/query/view.h"

#define POINT_COUNT 10

static const Column columns[] = {
    {"saved", "Saved", COLUMN_PERCENT, COLUMN_SHOWN},
    {"gain", "Predicted gain", COLUMN_PERCENT, COLUMN_SHOWN},
    {"least_gain", "At least", COLUMN_PERCENT, COLUMN_SHOWN},
    {"most_gain", "At most", COLUMN_PERCENT, COLUMN_SHOWN},
    {"after", "Predicted mean", COLUMN_DURATION, COLUMN_SHOWN},
};

static Table *run(const Filter *filter, GError **error)
{
    g_auto(Question) question = {0};
    if (!question_read(&question, filter, error))
        return NULL;
    Predictor *predictor = question.predictor;
    Table *table = TABLE_NEW(columns);
    for (int i = 0; i <= POINT_COUNT; i++) {
        question.change.extent = (double)i / POINT_COUNT;
        Prediction prediction = predictor_predict(predictor, &question.change);
        TABLE_ADD(table, cell_real(100.0 * i / POINT_COUNT),
                  cell_real(predictor_gain(predictor, FRAME_MEAN, prediction.after_ns[FRAME_MEAN])),
                  cell_real(predictor_gain(predictor, FRAME_MEAN, prediction.high_ns[FRAME_MEAN])),
                  cell_real(predictor_gain(predictor, FRAME_MEAN, prediction.low_ns[FRAME_MEAN])),
                  cell_integer(llround(prediction.after_ns[FRAME_MEAN])));
    }
    question_label(&question, table);
    return table;
}

const View speedup_curve_view = {.name = "speedup-curve",
                                 .summary =
                                     "The predicted gain for each tenth of the way to --faster",
                                 .parameters = PARAMETERS(QUESTION_PARAMETERS),
                                 .run = run};
