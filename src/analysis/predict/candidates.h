/* Chooses the functions, events and locks that are worth a replay each. */
#pragma once

#include "analysis/predict/predictor.h"

typedef enum CandidateKind {
    CANDIDATE_FUNCTION,
    CANDIDATE_EVENT,
    CANDIDATE_LOCK
} CandidateKind;

typedef struct Candidate {
    CandidateKind kind;
    const char *name; /* lasts as long as the filter; an event's is its format */
    int64_t id;       /* of a function or a lock */
    double time_ns;
    double own_ns; /* of that, outside its callees or inner events */
} Candidate;

/* An array of Candidates: of each kind, those with the most time on the cores. */
GArray *candidates_new(const Predictor *predictor);

/* Appends the Speedup that saves this share of the candidate's time. A lock's is that of its holds.
 */
Speedup *candidate_add_speedup(GArray *speedups, const Predictor *predictor,
                               const Candidate *candidate, double share);
