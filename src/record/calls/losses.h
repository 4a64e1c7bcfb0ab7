/* Names the cause of whatever the probe could not record. */
#pragma once

#include "record/calls/paths.h"

/* For the rows of `losses`. */
const char *hooks_loss_source(ProbeLoss loss);

/* At the end. `stray_calls` are those that the tree has without their callers. */
void hooks_losses_warn(const HooksContext *context, PathLosses losses);
