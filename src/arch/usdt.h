/* Reads the assembler's operands by which a USDT note says where a probe's arguments are. */
#pragma once

#include <stdbool.h>

#include "protocol/usdt.h"

/* Whether the code begins with a no-op, as a probe's place does. */
#define USDT_SITE_BYTES 4
bool usdt_code_is_site(const unsigned char code[static USDT_SITE_BYTES]);

/* Sets the sum of `operand`, and whether it is in memory. If the text has a symbol, `*symbol` gets
 * that name, which the caller frees; the sum is then the probe's own address plus the offset from
 * the symbol. Returns false for any other form, such as a vector register. */
bool usdt_operand_parse(const char *text, struct UsdtOperand *operand, char **symbol);
