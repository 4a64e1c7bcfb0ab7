/* Says in words what limits the gain of a change. */
#pragma once

#include "analysis/predict/predictor.h"

/* Adds its sentences to the notes. This makes further replays. */
void limit_describe(Predictor *predictor, const Change *change, Table *table);
