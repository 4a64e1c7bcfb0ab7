/* Brings back the spans that were open when a recorder died. */
#pragma once

#include "store/capture.h"

void recover_unfinished(Capture *capture);
