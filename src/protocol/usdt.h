/* How the kernel program for USDT probes learns where their arguments are, and reports a hit. */
#pragma once

#include <linux/types.h>

#define USDT_ARGUMENT_LIMIT 12
#define USDT_TEXT_BYTES 256  /* with the zero at its end */
#define USDT_SITE_LIMIT 1024 /* places in code; a uprobe's cookie is the index of its site */
#define USDT_NO_REGISTER 0xff

enum UsdtOperandFlags {
    USDT_IN_MEMORY = 1, /* the sum is the address of the value */
    USDT_IS_TEXT = 2,   /* the value is the address of a string */
    USDT_UNKNOWN = 4    /* the operand is of a form that cannot be read */
};

/* The sum `displacement + base + index * scale`. A register is a word of struct KernelRegisters. */
struct UsdtOperand {
    __s64 displacement;
    __u8 base;
    __u8 index;
    __u8 scale;
    __u8 size_bytes;
    __u32 flags;
};

struct UsdtOperands {
    __u64 count;
    struct UsdtOperand list[USDT_ARGUMENT_LIMIT];
};
