/* Unwinds one frame of this process by its .eh_frame. It takes no lock and no memory. */
#pragma once

#include "cfi/rules.h"

typedef struct FrameRules {
    CfiRow row;
    bool is_signal_frame;
    uint64_t function_start;
} FrameRules;

/* False if the address has no rules, or ones that are not understood. */
bool frame_rules_find(uint64_t address, FrameRules *rules);

/* Replaces the registers by the caller's. False if they cannot be found. */
bool frame_rules_apply(const FrameRules *rules, uint64_t registers[FRAME_REGISTER_COUNT]);
