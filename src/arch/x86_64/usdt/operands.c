#include "arch/usdt.h"

#include <glib.h>

#include "arch/kernel.h"

/* A register's names at each width. The high bytes, such as ah, are left out. */
static const struct {
    const char *names;
    uint8_t place;
} registers[] = {{" rax eax ax al ", PLACE_OF(ax)},
                 {" rbx ebx bx bl ", PLACE_OF(bx)},
                 {" rcx ecx cx cl ", PLACE_OF(cx)},
                 {" rdx edx dx dl ", PLACE_OF(dx)},
                 {" rsi esi si sil ", PLACE_OF(si)},
                 {" rdi edi di dil ", PLACE_OF(di)},
                 {" rbp ebp bp bpl ", PLACE_OF(bp)},
                 {" rsp esp sp spl ", PLACE_OF(sp)},
                 {" r8 r8d r8w r8b ", PLACE_OF(r8)},
                 {" r9 r9d r9w r9b ", PLACE_OF(r9)},
                 {" r10 r10d r10w r10b ", PLACE_OF(r10)},
                 {" r11 r11d r11w r11b ", PLACE_OF(r11)},
                 {" r12 r12d r12w r12b ", PLACE_OF(r12)},
                 {" r13 r13d r13w r13b ", PLACE_OF(r13)},
                 {" r14 r14d r14w r14b ", PLACE_OF(r14)},
                 {" r15 r15d r15w r15b ", PLACE_OF(r15)},
                 {" rip ", PLACE_OF(ip)}};

bool usdt_code_is_site(const unsigned char code[static USDT_SITE_BYTES])
{
    return code[0] == 0x90 || (code[0] == 0x0f && code[1] == 0x1f);
}

/* Empty text is no register. */
static bool parse_register(const char *text, uint8_t *place)
{
    g_autofree char *word = g_strdup_printf(" %s ", text + (*text == '%'));
    for (size_t i = 0; *text == '%' && i < G_N_ELEMENTS(registers); i++) {
        if (strstr(registers[i].names, word)) {
            *place = registers[i].place;
            return true;
        }
    }
    return !*text;
}

/* A sum of numbers and one symbol at most, such as "8+table". */
static bool parse_displacement(const char *text, const char *end, struct UsdtOperand *operand,
                               char **symbol)
{
    while (text < end) {
        bool is_negative = *text == '-';
        text += is_negative || *text == '+';
        char *next = (char *)text + strcspn(text, "+-(");
        if (g_ascii_isdigit(*text)) {
            uint64_t number = g_ascii_strtoull(text, &next, 0);
            operand->displacement =
                (int64_t)((uint64_t)operand->displacement + (is_negative ? -number : number));
        } else if (next > text && !is_negative && !*symbol && !strpbrk(text, ":@")) {
            *symbol = g_strndup(text, next - text);
        } else {
            return false;
        }
        text = next;
    }
    return true;
}

/* "%reg", "$sum", or "sum(%base,%index,scale)" with any part left out. */
bool usdt_operand_parse(const char *text, struct UsdtOperand *operand, char **symbol)
{
    operand->base = operand->index = USDT_NO_REGISTER;
    if (*text == '%')
        return parse_register(text, &operand->base);
    const char *bracket = strchrnul(text, '(');
    if (!*text || !parse_displacement(text + (*text == '$'), bracket, operand, symbol))
        return false;
    operand->flags |= *text == '$' ? 0 : USDT_IN_MEMORY;
    g_auto(GStrv) parts = g_strsplit_set(*bracket ? bracket + 1 : "", ",)", 4);
    guint count = g_strv_length(parts);
    operand->scale = count > 3 ? atoi(parts[2]) : 1;
    if ((count > 1 && !parse_register(parts[0], &operand->base)) ||
        (count > 2 && !parse_register(parts[1], &operand->index)))
        return false;
    if (!*symbol)
        return operand->base != PLACE_OF(ip);
    if (operand->base != PLACE_OF(ip) && operand->base != USDT_NO_REGISTER) {
        if (operand->index != USDT_NO_REGISTER)
            return false;
        operand->index = operand->base;
    }
    operand->base = PLACE_OF(ip);
    return true;
}
