#include "instrument/patch/detours.h"

#include <xxhash.h>

#include "arch/snippets.h"
#include "protocol/probe_memory.h"

#define ALIGNMENT_BYTES 16
#define HANDLER_SLOT_OFFSET sizeof(ArenaHeader)
#define HANDLER_CODE_OFFSET (64 + PROBE_STUB_COUNT * sizeof(uint64_t))

static size_t round_up(size_t size_bytes, size_t unit_bytes)
{
    return size_bytes + -size_bytes % unit_bytes;
}

DetourSet *detour_set_new(const Library *library, uint64_t handler)
{
    DetourSet *set = g_atomic_rc_box_new0(DetourSet);
    set->library = *library;
    set->library.file.path = NULL;
    set->handler = handler;
    set->detours = g_array_new(FALSE, FALSE, sizeof(Detour));
    set->spans = g_array_new(FALSE, FALSE, sizeof(CodeSpan));
    set->code_copies = g_ptr_array_new_with_free_func(g_free);
    return set;
}

static void clear_set(void *data)
{
    DetourSet *set = data;
    g_bytes_unref(set->handler_code);
    g_array_unref(set->detours);
    g_array_unref(set->spans);
    g_ptr_array_unref(set->code_copies);
    g_free(set->edits);
}

void detour_set_unref(DetourSet *set)
{
    g_atomic_rc_box_release_full(set, clear_set);
}

static Detour *detour_at(const DetourSet *set, size_t index)
{
    return &g_array_index(set->detours, Detour, index);
}

static uint64_t patch_address(const DetourSet *set, const Detour *detour)
{
    return set->library.bias + detour->address + detour->prologue.offset;
}

Detour *detour_set_add(DetourSet *set, const HookFunction *function, uint64_t argument)
{
    Detour detour = {.address = function->range.start,
                     .prologue = function->prologue,
                     .argument = argument,
                     .refusal = function->skip_reason};
    g_array_append_val(set->detours, detour);
    return detour_at(set, set->detours->len - 1);
}

Detour *detour_set_add_export(DetourSet *set, const char *name, uint64_t argument)
{
    return detour_set_add_range(set, library_export(&set->library, name), argument);
}

Detour *detour_set_add_range(DetourSet *set, AddressRange range, uint64_t argument)
{
    HookFunction function = {.range.start = range.start - set->library.bias};
    CodeWindow *window = g_new(CodeWindow, 1);
    g_ptr_array_add(set->code_copies, window);
    if (range.start == range.end ||
        !binary_read_code(set->library.binary, function.range.start, window))
        return NULL;
    CodeBytes code = {(uint8_t *)window + CODE_BEFORE_BYTES,
                      MIN(range.end - range.start, CODE_AFTER_BYTES),
                      MIN(round_up(range.end, ALIGNMENT_BYTES) - range.start, CODE_AFTER_BYTES)};
    function.skip_reason = prologue_plan(&code, 0, &function.prologue);
    return detour_set_add(set, &function, argument);
}

/* The first detour whose function starts at or after a link-time address. */
static size_t lower_bound(const DetourSet *set, uint64_t address)
{
    return PARTITION_POINT(i, set->detours->len, detour_at(set, i)->address < address);
}

static uint64_t find_former_thunk(const DetourSet *set, const Detour *detour, GPtrArray *earlier)
{
    for (guint i = earlier->len; i--;) {
        const DetourSet *other = earlier->pdata[i];
        if (other->library.serial != set->library.serial)
            continue;
        size_t at = lower_bound(other, detour->address);
        const Detour *former = at < other->detours->len ? detour_at(other, at) : NULL;
        if (former && former->address == detour->address && !former->refusal)
            return former->thunk;
    }
    return 0;
}

static size_t first_thunk_offset(const DetourSet *set)
{
    size_t code_bytes = set->handler_code ? g_bytes_get_size(set->handler_code) : 0;
    return round_up(HANDLER_CODE_OFFSET + code_bytes, ALIGNMENT_BYTES);
}

static size_t slot_bytes(const Detour *detour)
{
    size_t tail_bytes = detour->former_thunk ? 0 : detour->prologue.relocated_size_bytes;
    return round_up(sizeof(Thunk) + tail_bytes, ALIGNMENT_BYTES);
}

void detour_set_lay_out(DetourSet *set, GPtrArray *earlier)
{
    g_array_sort(set->detours, compare_addresses);
    ArenaHeader header = {ARENA_MAGIC, .key = set->handler, .undo_offset = first_thunk_offset(set)};
    for (size_t i = 0; i < set->detours->len; i++) {
        Detour *detour = detour_at(set, i);
        if (i && detour[-1].address == detour->address && !detour->refusal)
            detour->refusal = "Tickscope watches it for its own needs";
        if (detour->refusal)
            continue;
        detour->former_thunk = find_former_thunk(set, detour, earlier);
        uint64_t purpose[] = {patch_address(set, detour), detour->argument, detour->former_thunk};
        header.key = XXH3_64bits_withSeed(purpose, sizeof purpose, header.key);
        header.undo_offset += slot_bytes(detour);
        header.undo_count++;
    }
    header.size_bytes =
        round_up(header.undo_offset + header.undo_count * sizeof(ArenaUndo), PAGE_BYTES);
    set->arena.header = header;
    set->edits = g_new0(Edit, set->detours->len);
}

static void add_span(DetourSet *set, uint64_t address, size_t size_bytes, uint64_t original)
{
    g_array_append_vals(set->spans, &(CodeSpan){address, original, size_bytes}, 1);
}

static bool write_body(DetourSet *set, const Detour *detour, uint8_t *code)
{
    Relocation relocation;
    if (!prologue_relocate(&detour->prologue, patch_address(set, detour), detour->body,
                           &relocation))
        return false;
    memcpy(code, relocation.code, relocation.size_bytes);
    for (size_t i = 0; i < relocation.step_count; i++) {
        const RelocatedStep *step = &relocation.steps[i];
        size_t end =
            i + 1 < relocation.step_count ? step[1].relocated_offset : relocation.size_bytes;
        /* With a return address just pushed, the stack is as it is at any function's start. */
        add_span(set, detour->body + step->relocated_offset, end - step->relocated_offset,
                 relocation.patch_address + (step->pushed_bytes ? 0 : step->original_offset));
    }
    return true;
}

/* `slot` is where the thunk at `address` is assembled. */
static void write_thunk(DetourSet *set, Detour *detour, Edit *edit, uint8_t *slot, uint64_t address)
{
    uint64_t end = address + sizeof(Thunk);
    detour->thunk = address + THUNK_CODE_OFFSET;
    detour->body = detour->former_thunk ? detour->former_thunk : end;
    size_t copy = (detour - detour_at(set, 0)) % PROBE_STUB_COUNT;
    uint64_t handler_slot = set->arena.address + HANDLER_SLOT_OFFSET + copy * sizeof(uint64_t);
    Thunk thunk = thunk_make(address, detour->body, detour->argument, handler_slot);
    memcpy(slot, &thunk, sizeof thunk);
    add_span(set, detour->thunk, end - detour->thunk, set->library.bias + detour->address);

    encode_jump(edit->bytes, edit->address, detour->thunk);
    edit->expected = detour->prologue.bytes;
    edit->expected_bytes = MAX(detour->prologue.size_bytes, PATCH_BYTES);
    if (detour->former_thunk) {
        uint8_t *jump = g_malloc(PATCH_BYTES);
        g_ptr_array_add(set->code_copies, jump);
        encode_jump(jump, edit->address, detour->former_thunk);
        edit->expected = jump;
        edit->expected_bytes = PATCH_BYTES;
    } else if (!write_body(set, detour, slot + sizeof thunk)) {
        detour->refusal = "its first instructions refer to something too far from the hooks' code";
        edit->expected = NULL;
    }
}

static void write_handler(DetourSet *set, uint8_t *image)
{
    uint64_t handler = set->handler;
    if (set->handler_code) {
        size_t size_bytes;
        const void *code = g_bytes_get_data(set->handler_code, &size_bytes);
        memcpy(image + HANDLER_CODE_OFFSET, code, size_bytes);
        handler = set->arena.address + HANDLER_CODE_OFFSET;
        add_span(set, handler, size_bytes, set->library.bias + detour_at(set, 0)->address);
    }
    for (size_t copy = 0; copy < PROBE_STUB_COUNT; copy++, handler += set->handler_stride_bytes)
        memcpy(image + HANDLER_SLOT_OFFSET + copy * sizeof handler, &handler, sizeof handler);
}

GBytes *detour_set_build(DetourSet *set, uint64_t address)
{
    const ArenaHeader *header = &set->arena.header;
    set->arena.address = address;
    g_array_set_size(set->spans, 0);
    uint8_t *image = memset(g_malloc(header->size_bytes), TRAP_OPCODE, header->size_bytes);
    memcpy(image, header, sizeof *header);
    write_handler(set, image);

    size_t offset = first_thunk_offset(set);
    ArenaUndo *undo = (ArenaUndo *)(image + header->undo_offset);
    for (size_t i = 0; i < set->detours->len; i++) {
        Detour *detour = detour_at(set, i);
        Edit *edit = &set->edits[i];
        *edit = (Edit){.address = patch_address(set, detour)};
        if (detour->refusal)
            continue;
        write_thunk(set, detour, edit, image + offset, address + offset);
        offset += slot_bytes(detour);
        undo->address = edit->address;
        memcpy(undo->jump, edit->bytes, PATCH_BYTES);
        memcpy(undo++->original, detour->prologue.bytes, PATCH_BYTES);
    }
    return g_bytes_new_take(image, header->size_bytes);
}

void detour_set_refuse(DetourSet *set, const char *refusal)
{
    FOR_EACH (Detour, detour, set->detours) {
        if (!detour->refusal)
            detour->refusal = refusal;
    }
}

uint64_t detour_set_move_in(const DetourSet *set, uint64_t pc)
{
    if (!range_holds(&set->library.code, pc))
        return 0;
    size_t index = lower_bound(set, pc - set->library.bias);
    if (!index)
        return 0;
    index = lower_bound(set, detour_at(set, index - 1)->address);
    const Detour *detour = detour_at(set, index);
    Relocation relocation;
    return set->edits[index].applies && !detour->former_thunk &&
                   prologue_relocate(&detour->prologue, patch_address(set, detour), detour->body,
                                     &relocation)
               ? relocation_move_in(&relocation, pc)
               : 0;
}
