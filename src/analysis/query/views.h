/* Declares every view, for the views that call others. */
#pragma once

#include "analysis/query/view.h"

#define ENTRY(name) extern const View name##_view;
#include "views.inc"
#undef ENTRY
