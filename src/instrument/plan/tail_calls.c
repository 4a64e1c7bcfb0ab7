#include "instrument/plan/tail_calls.h"

/* Passes a fact along one jump. Returns whether that was message. */
typedef bool Rule(Piece *source, Piece *target);

static bool raise_flag(bool *flag, bool is_due)
{
    bool is_new = is_due && !*flag;
    *flag |= is_due;
    return is_new;
}

static void spread(Survey *survey, Rule *rule)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        Piece *target = (Piece *)survey->pieces->data;
        const Piece *last = target + survey->pieces->len;
        FOR_EACH (const Edge, edge, survey->edges) {
            while (target < last && target->range.end <= edge->target)
                target++;
            Piece *source = survey_source(survey, edge);
            if (target < last && range_holds(&target->range, edge->target) && target != source)
                has_spread |= rule(source, target);
        }
    }
}

static bool pass_facts(Piece *source, Piece *target)
{
    int count = raise_flag(&source->hands_on_caller,
                           target->reads_return_address || target->hands_on_caller);
    count += raise_flag(&source->jumps_by_pointer, target->jumps_by_pointer);
    count += raise_flag(&source->jumps_to_import, target->jumps_to_import);
    count += raise_flag(&target->is_entry_point, source->is_entry_point);
    count += raise_flag(&target->is_v8_callback, source->is_v8_callback);
    return count;
}

/* Only a mangled name can show that a function takes none of V8's types. */
static bool may_take_v8_types(const Piece *piece)
{
    const char *name = piece->symbol ? piece->symbol->name : "";
    return !g_str_has_prefix(name, "_Z") || strstr(name, "2v8");
}

void tail_calls_follow(Survey *survey)
{
    bool uses_v8 =
        image_imports_any(survey->image, "_ZN2v8") || image_imports_any(survey->image, "_ZNK2v8");
    Piece *first = (Piece *)survey->pieces->data;
    const Piece *last = first + survey->pieces->len;
    for (Piece *piece = first; piece < last; piece++) {
        piece->is_entry_point = survey_has_mark(survey, MARK_REFERRED, piece->range.start);
        piece->is_v8_callback = uses_v8 && piece->is_entry_point && may_take_v8_types(piece);
    }
    spread(survey, pass_facts);

    bool may_reach_any = false;
    for (const Piece *piece = first; piece < last; piece++)
        may_reach_any |= piece->is_v8_callback && piece->jumps_by_pointer && piece->frame;
    for (Piece *piece = first; may_reach_any && piece < last; piece++)
        piece->is_v8_callback |= piece->is_entry_point;
}
