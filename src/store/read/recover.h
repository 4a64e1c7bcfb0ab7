/* Brings back the spans that were open when a recorder died or a file was cut, and marks what is
 * missing as lost. */
#pragma once

#include "store/read/capture.h"

void recover_unfinished(Capture *capture);
