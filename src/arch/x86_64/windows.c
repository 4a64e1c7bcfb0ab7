#include "arch/windows.h"

#include <glib.h>

#include "arch/wine.h"
#include "base/each.h"

#define STACK_SEGMENT 0x2b
#define CHAIN_LIMIT 32
#define CHAINED_FLAG 4
#define EPILOGUE_LIMIT_BYTES 48
#define OFFSET_LIMIT_BYTES (1 << 30)

typedef enum UnwindOperation {
    PUSH_REGISTER,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_REGISTER,
    SAVE_REGISTER,
    SAVE_REGISTER_FAR,
    DESCRIBE_EPILOGUE,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR,
    PUSH_MACHINE_FRAME
} UnwindOperation;

typedef struct UnwindInfo {
    uint8_t version : 3, flags : 5;
    uint8_t prologue_bytes;
    uint8_t slot_count;
    uint8_t frame_register : 4, frame_offset : 4; /* the offset is in units of 16 bytes */
    uint16_t slots[256 + sizeof(RuntimeFunction) / 2];
} UnwindInfo;

/* By the numbers that instructions and unwind codes use. */
static const uint8_t registers[16] = {REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX,
                                      REGISTER_RSP, REGISTER_RBP, REGISTER_RSI, REGISTER_RDI,
                                      REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11,
                                      REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15};

bool windows_machine_is_native(uint16_t machine)
{
    return machine == 0x8664;
}

bool windows_machine_is_32_bit(uint16_t machine)
{
    return machine == 0x14c;
}

const RuntimeFunction *windows_function_before(const WindowsImage *image, uint32_t address)
{
    size_t end = PARTITION_POINT(i, image->function_count, image->functions[i].start <= address);
    return end ? &image->functions[end - 1] : NULL;
}

/* An odd address is that of another entry, whose codes this one shares. */
static bool read_info(const WindowsImage *image, RuntimeFunction entry, UnwindInfo *info)
{
    if (entry.unwind_info & 1) {
        *info = (UnwindInfo){.version = 1, .flags = CHAINED_FLAG};
        return image->read(image->context, entry.unwind_info - 1, info->slots, sizeof entry);
    }
    return image->read(image->context, entry.unwind_info, info, sizeof *info) &&
           (info->version == 1 || info->version == 2);
}

static bool follow_chain(const UnwindInfo *info, RuntimeFunction *entry)
{
    if (info->flags & CHAINED_FLAG)
        memcpy(entry, &info->slots[(info->slot_count + 1) & ~1], sizeof *entry);
    return info->flags & CHAINED_FLAG;
}

uint32_t windows_function_start(const WindowsImage *image, const RuntimeFunction *entry)
{
    RuntimeFunction part = *entry;
    UnwindInfo info;
    for (int i = 0; i < CHAIN_LIMIT && read_info(image, part, &info); i++) {
        if (!follow_chain(&info, &part))
            return part.start;
    }
    return entry->start;
}

static bool advance(StackPlace *place, int64_t size_bytes)
{
    int64_t offset = place->offset + size_bytes;
    place->offset = (int32_t)offset;
    return ABS(offset) < OFFSET_LIMIT_BYTES;
}

static void add_saved(WindowsRule *rule, uint8_t number, StackPlace place)
{
    if (rule->saved_count == WINDOWS_SAVED_LIMIT || number == REGISTER_RSP)
        return;
    rule->saved_registers[rule->saved_count] = number;
    rule->saved_places[rule->saved_count++] = place;
}

static void pop(WindowsRule *rule, int number)
{
    add_saved(rule, registers[number], rule->stack);
    rule->stack.offset += WORD_BYTES;
}

static void pop_return_address(WindowsRule *rule)
{
    rule->pc = rule->stack;
    rule->stack.offset += WORD_BYTES;
}

static int slots_of(uint16_t code)
{
    static const uint8_t counts[16] = {1, 2, 1, 1, 2, 3, 1, 0, 2, 3, 1};
    int operation = code >> 8 & 15;
    return counts[operation] + (operation == ALLOCATE_LARGE && code >> 12);
}

/* Undoes those steps of the prologue that end within `done_bytes` of its start. */
static bool undo_prologue(const UnwindInfo *info, uint32_t done_bytes, WindowsRule *rule)
{
    StackPlace from_frame = {-16 * info->frame_offset, registers[info->frame_register]};
    bool has_frame = info->frame_register != 0;
    for (int i = 0; i < info->slot_count; i += slots_of(info->slots[i])) {
        if (!slots_of(info->slots[i]))
            return false;
        if ((info->slots[i] >> 8 & 15) == SET_FRAME_REGISTER &&
            (info->slots[i] & 0xff) > done_bytes)
            has_frame = false;
    }
    StackPlace fixed_part = has_frame ? from_frame : rule->stack;

    for (int i = 0; i < info->slot_count; i += slots_of(info->slots[i])) {
        const uint16_t *slot = &info->slots[i];
        if ((*slot & 0xff) > done_bytes)
            continue;
        int detail = *slot >> 12;
        int64_t operand = slots_of(*slot) == 3 ? slot[1] | (int64_t)slot[2] << 16 : slot[1] * 8;
        StackPlace saved = fixed_part;
        switch (*slot >> 8 & 15) {
        case PUSH_REGISTER:
            pop(rule, detail);
            break;
        case ALLOCATE_SMALL:
            rule->stack.offset += (detail + 1) * WORD_BYTES;
            break;
        case ALLOCATE_LARGE:
            if (!advance(&rule->stack, operand))
                return false;
            break;
        case SET_FRAME_REGISTER:
            rule->stack = from_frame;
            break;
        case SAVE_REGISTER:
        case SAVE_REGISTER_FAR:
            if (!advance(&saved, operand))
                return false;
            add_saved(rule, registers[detail], saved);
            break;
        case PUSH_MACHINE_FRAME: /* an error code perhaps, then rip, cs, the flags and rsp */
            rule->stack.offset += detail ? WORD_BYTES : 0;
            rule->pc = rule->stack;
            rule->stack.offset += 3 * WORD_BYTES;
            rule->is_stack_saved = rule->is_interrupted = true;
            return true;
        default:
            break;
        }
    }
    return true;
}

/* Compilers also jump between the parts of one function, with its frame in place. */
static bool starts_function(const WindowsImage *image, uint32_t address)
{
    const RuntimeFunction *entry = windows_function_before(image, address);
    UnwindInfo info;
    return !entry || address >= entry->end ||
           (address == entry->start && read_info(image, *entry, &info) &&
            !(info.flags & CHAINED_FLAG) && (info.prologue_bytes || !info.slot_count));
}

static bool leaves_function(const WindowsImage *image, uint32_t pc, const uint8_t *code,
                            bool has_popped)
{
    if (code[0] == 0xc3 || code[0] == 0xc2 || (code[0] == 0xf3 && code[1] == 0xc3))
        return true;
    if (code[0] == 0xe9)
        return starts_function(image, pc + 5 + code_displacement(code + 1));
    if (code[0] == 0xeb)
        return starts_function(image, pc + 2 + (int8_t)code[1]);
    /* An indirect jump that is a tail call has REX.W, which that of a switch lacks. */
    bool is_wide = (code[0] & 0xf8) == 0x48;
    code += (code[0] & 0xf0) == 0x40;
    return code[0] == 0xff && (code[1] & 0x38) == 0x20 &&
           (is_wide || has_popped || code[1] == 0x25);
}

/* Unwind codes describe no epilogue, but the ABI allows only these instructions in one. The first
 * of them, which frees the locals, still has the whole frame, and so needs no decoding. */
static bool finish_epilogue(const WindowsImage *image, uint32_t pc, WindowsRule *rule)
{
    uint8_t code[EPILOGUE_LIMIT_BYTES];
    if (!image->read(image->context, pc, code, sizeof code))
        return false;
    WindowsRule rest = *rule;
    size_t at = 0;
    while (at + 8 < sizeof code) {
        bool has_prefix = (code[at] & 0xf0) == 0x40;
        if ((code[at + has_prefix] & 0xf8) != 0x58)
            break;
        pop(&rest, (code[at + has_prefix] & 7) + (has_prefix && code[at] & 1 ? 8 : 0));
        at += 1 + has_prefix;
    }
    if (!leaves_function(image, pc + at, code + at, at > 0))
        return false;
    pop_return_address(&rest);
    *rule = rest;
    return true;
}

bool windows_rule_find(const WindowsImage *image, uint32_t pc, bool is_return, WindowsRule *rule)
{
    *rule = (WindowsRule){.stack = {0, REGISTER_RSP}};
    const RuntimeFunction *found = windows_function_before(image, pc - is_return);
    if (!found || pc - is_return >= found->end) {
        rule->is_leaf = true;
        pop_return_address(rule);
        return true;
    }
    if (!is_return && finish_epilogue(image, pc, rule))
        return true;

    RuntimeFunction entry = *found;
    UnwindInfo info;
    for (int i = 0; i < CHAIN_LIMIT; i++) {
        if (!read_info(image, entry, &info) ||
            !undo_prologue(&info, i ? UINT32_MAX : pc - entry.start, rule))
            return false;
        if (rule->is_interrupted)
            return true;
        if (!follow_chain(&info, &entry)) {
            pop_return_address(rule);
            return true;
        }
    }
    return false;
}

/* The frame is aligned for xsave, and is known by the selectors that it has saved. */
uint64_t wine_find_windows_stack(const uint8_t *bytes, size_t size_bytes, uint64_t address)
{
    for (size_t at = -address % 64; at + SYSCALL_FRAME_BYTES <= size_bytes; at += 64) {
        uint64_t words[5]; /* rip, cs, the flags, rsp, ss */
        memcpy(words, bytes + at + SYSCALL_FRAME_PC_OFFSET, sizeof words);
        if ((uint16_t)words[1] == SYSCALL_FRAME_SEGMENT && (uint16_t)words[4] == STACK_SEGMENT &&
            words[0])
            return words[3];
    }
    return 0;
}

bool wine_dispatcher_rule(const CodeWindow *code, WindowsRule *rule)
{
    /* lea -0x98(%rbp), %rcx */
    static const uint8_t after_system_call[] = {0x48, 0x8d, 0x8d, 0x68, 0xff, 0xff, 0xff};
    /* call *(%r10,%rdx,8); mov %rsp, %rcx */
    static const uint8_t unix_call[] = {0x41, 0xff, 0x14, 0xd2};
    static const uint8_t after_unix_call[] = {0x48, 0x89, 0xe1};
    static const uint8_t saved[][2] = {
        {REGISTER_RBX, 0x08}, {REGISTER_RSI, 0x20}, {REGISTER_RDI, 0x28}, {REGISTER_R12, 0x50},
        {REGISTER_R13, 0x58}, {REGISTER_R14, 0x60}, {REGISTER_R15, 0x68}, {REGISTER_RBP, 0x98}};

    StackPlace frame = {0, REGISTER_RSP};
    if (memcmp(code->after, after_system_call, sizeof after_system_call) == 0)
        frame = (StackPlace){-0x98, REGISTER_RBP};
    else if (memcmp(code->after, after_unix_call, sizeof after_unix_call) != 0 ||
             memcmp(code->before + CODE_BEFORE_BYTES - sizeof unix_call, unix_call,
                    sizeof unix_call) != 0)
        return false;

    *rule = (WindowsRule){.pc = {frame.offset + SYSCALL_FRAME_PC_OFFSET, frame.base},
                          .stack = {frame.offset + SYSCALL_FRAME_STACK_OFFSET, frame.base},
                          .is_stack_saved = true};
    for (size_t i = 0; i < G_N_ELEMENTS(saved); i++)
        add_saved(rule, saved[i][0], (StackPlace){frame.offset + saved[i][1], frame.base});
    return true;
}

bool wine_code_clears_stack(const CodeWindow *code)
{
    /* rep stosq; lea -0x20(%rbx), %rsp */
    static const uint8_t clearing[] = {0xf3, 0x48, 0xab, 0x48, 0x8d, 0x63, 0xe0};
    return memcmp(code->after, clearing, sizeof clearing) == 0;
}
