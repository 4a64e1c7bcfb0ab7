/* A jump hands its return address on, so what is known of one piece holds for those on its way. */
#pragma once

#include "instrument/plan/survey.h"

/* Completes the pieces' facts, once all edges are known and sorted. */
void tail_calls_follow(Survey *survey);
