/* Reads the change that a user asks about. */
#pragma once

#include "analysis/predict/predictor.h"

// clang-format off
#define QUESTION_PARAMETERS \
    {"faster", PARAMETER_LINES, "A function or an event, and the share of its time to save", \
     .value_name = "NAME=50%"}, \
    {"cores", PARAMETER_INTEGER, "Run on this many cores", .least = 1, .most = 8192}, \
    {"without-lock", PARAMETER_LINES, "Nobody waits for this lock", .value_name = "NAME"}, \
    WORKLOAD_PARAMETERS
// clang-format on

typedef struct Question {
    Predictor *predictor;
    GArray *speedups;
    GArray *lock_ids; /* NULL if no lock is named */
    Change change;
} Question;

/* Takes QUESTION_PARAMETERS. */
bool question_read(Question *question, const Filter *filter, GError **error);
void question_clear(Question *question);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Question, question_clear)

/* Labels the table as a prediction, and notes which of the speedups have few samples. */
void question_label(const Question *question, Table *table);
