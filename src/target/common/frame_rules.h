/* Reads the .eh_frame rules of one address from the loaded program. It takes no lock and no memory.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Compilers find a frame's end from no other registers than these. */
typedef enum FrameRegister {
    FRAME_SP,
    FRAME_BP,
    FRAME_BX,
    FRAME_PC,
    FRAME_REGISTER_COUNT,
    FRAME_OTHER = FRAME_REGISTER_COUNT
} FrameRegister;

FrameRegister frame_register_of(uint64_t dwarf_number);

/* Those of the function that it is used in. */
__attribute__((always_inline)) static inline void frame_registers_here(uint64_t *registers)
{
    __asm__ volatile("mov %%rsp, %0; mov %%rbp, %1; mov %%rbx, %2; lea 0(%%rip), %%rax"
                     : "=m"(registers[FRAME_SP]), "=m"(registers[FRAME_BP]),
                       "=m"(registers[FRAME_BX]), "=&a"(registers[FRAME_PC]));
}

typedef enum RegisterRuleKind {
    REGISTER_RULE_SAME,
    REGISTER_RULE_UNDEFINED,
    REGISTER_RULE_AT_OFFSET,   /* from the canonical frame address */
    REGISTER_RULE_IN_REGISTER, /* plus the offset */
    REGISTER_RULE_AT_EXPRESSION,
    REGISTER_RULE_IS_EXPRESSION
} RegisterRuleKind;

typedef struct RegisterRule {
    uint8_t kind;
    uint8_t base; /* a FrameRegister */
    union {
        int64_t offset;
        const uint8_t *expression; /* its size comes first */
    };
} RegisterRule;

typedef struct FrameRules {
    RegisterRule cfa;
    RegisterRule registers[FRAME_REGISTER_COUNT + 1]; /* the last takes the rules of all others */
    bool is_signal_frame;
    uint64_t function_start;
} FrameRules;

/* False if the address has no rules, or ones that are not understood. */
bool frame_rules_find(uint64_t address, FrameRules *rules);

/* Replaces the registers by the caller's. False if they cannot be found. */
bool frame_rules_apply(const FrameRules *rules, uint64_t registers[FRAME_REGISTER_COUNT]);
