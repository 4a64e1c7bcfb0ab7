/* Each reader adds one run to the nodes of an aspect. */
#pragma once

#include "analysis/compare/run.h"

void run_read_events(const Run *run);
void run_read_counters(const Run *run);
bool run_read_stacks(const Run *run, GError **error);
