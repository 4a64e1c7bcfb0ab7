/* The real and the predicted time of each frame, merged when there are more than can be drawn. */
#include <math.h>

#include "analysis/predict/question.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"start", "Start", COLUMN_TIME, COLUMN_SHOWN},
    {"count", "Frames", COLUMN_COUNT, COLUMN_SHOWN},
    {"before", "Longest before", COLUMN_DURATION, COLUMN_SHOWN},
    {"after", "Longest predicted", COLUMN_DURATION, COLUMN_SHOWN},
};

static Table *run(const Filter *filter, GError **error)
{
    g_auto(Question) question = {0};
    if (!question_read(&question, filter, error))
        return NULL;
    const Workload *workload = question.predictor->workload;
    predictor_try(question.predictor, &question.change);
    Table *table = TABLE_NEW(columns);
    guint count = workload->has_frames ? workload->frames->len : 0;
    guint merged = (guint)((count - 1) / filter_number(filter, "points")) + 1;
    for (guint first = 0, end; first < count; first = end) {
        int64_t before_ns = 0;
        double after_ns = 0;
        for (end = first; end < MIN(first + merged, count); end++) {
            const Frame *frame = workload_frame(workload, end);
            before_ns = MAX(before_ns, frame->end.time_ns - frame->start.time_ns);
            after_ns = MAX(after_ns, predictor_likely(question.predictor)->frames_ns[end]);
        }
        TABLE_ADD(
            table,
            cell_time(filter, workload->origin_ns + workload_frame(workload, first)->start.time_ns),
            cell_integer(end - first), cell_integer(before_ns), cell_integer(llround(after_ns)));
    }
    question_label(&question, table);
    return table;
}

const View predicted_frames_view = {
    .name = "predicted-frames",
    .summary = "Real and predicted frame times in order, for a graph",
    .parameters = PARAMETERS(QUESTION_PARAMETERS, {"points", PARAMETER_INTEGER,
                                                   "Merge frames into at most this many rows",
                                                   "1000", .least = 1, .most = 1000000}),
    .text_row_limit = 50,
    .run = run};
