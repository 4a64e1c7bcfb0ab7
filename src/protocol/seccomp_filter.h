/* Finds out what a seccomp filter would do about a system call, without making the call. */
#pragma once

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/abi.h"

#define FILTER_BRANCH_LIMIT 64
#define FILTER_STEP_LIMIT (4 * BPF_MAXINSNS)

/* A place in a filter, on one of the ways through it. */
typedef struct FilterPath {
    uint32_t position;
    uint32_t accumulator;
    bool is_known; /* the accumulator; the arguments of a call are not */
} FilterPath;

static inline void filter_run_load_or_arithmetic(FilterPath *path,
                                                 const struct sock_filter *instruction,
                                                 const struct seccomp_data *call)
{
    if (instruction->code == (BPF_LD | BPF_W | BPF_ABS) &&
        instruction->k <= offsetof(struct seccomp_data, args) - sizeof path->accumulator) {
        __builtin_memcpy(&path->accumulator, (const char *)call + instruction->k,
                         sizeof path->accumulator);
        path->is_known = true;
    } else if (instruction->code == (BPF_ALU | BPF_AND | BPF_K)) {
        path->accumulator &= instruction->k;
    } else {
        path->is_known = false;
    }
}

static inline bool filter_takes_jump(const struct sock_filter *jump, uint32_t accumulator)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return accumulator == jump->k;
    case BPF_JGT:
        return accumulator > jump->k;
    case BPF_JGE:
        return accumulator >= jump->k;
    default:
        return accumulator & jump->k;
    }
}

/* Whether every way through the filter lets the call pass, whatever its arguments are. `caller` is
 * an address near the instruction that would make it. */
static inline bool filter_spares(const struct sock_fprog *filter, int number, const void *caller,
                                 bool may_fail)
{
    const struct seccomp_data call = {number, NATIVE_AUDIT_ARCH, (uintptr_t)caller, {0}};
    FilterPath paths[FILTER_BRANCH_LIMIT] = {0};
    int count = 1;
    for (int steps = 0; count > 0; steps++) {
        FilterPath *path = &paths[count - 1];
        if (path->position >= filter->len || count == FILTER_BRANCH_LIMIT ||
            steps == FILTER_STEP_LIMIT)
            return false;
        const struct sock_filter *instruction = &filter->filter[path->position++];
        if (BPF_CLASS(instruction->code) == BPF_RET) {
            uint32_t action = instruction->k & SECCOMP_RET_ACTION_FULL;
            if (BPF_RVAL(instruction->code) != BPF_K ||
                !(action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
                  (action == SECCOMP_RET_ERRNO && may_fail)))
                return false;
            count--;
        } else if (BPF_CLASS(instruction->code) != BPF_JMP) {
            filter_run_load_or_arithmetic(path, instruction, &call);
        } else if (BPF_OP(instruction->code) == BPF_JA) {
            path->position += instruction->k;
        } else if (path->is_known && BPF_SRC(instruction->code) == BPF_K) {
            path->position += filter_takes_jump(instruction, path->accumulator) ? instruction->jt
                                                                                : instruction->jf;
        } else {
            paths[count] = *path;
            paths[count++].position += instruction->jt;
            path->position += instruction->jf;
        }
    }
    return true;
}
