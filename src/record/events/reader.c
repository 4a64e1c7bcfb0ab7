#include "record/events/reader.h"

#include "base/duration.h"
#include "record/events/strings.h"
#include "record/wine/pix_event.h"

/* A signal handler that is slower than this costs the event that it interrupted. */
#define HOLE_PATIENCE_NS (200 * MILLISECOND_NS)
#define SITE_BYTES_LIMIT (64 << 20)
#define COUNT_LIMIT (INT64_C(1) << 44)

struct TitleReader {
    TitleHeader *header;
    uint32_t block_count;
    uint32_t started_count;
    uint32_t stream_count;
    size_t site_bytes;
    int64_t reported_count;
    TitleStream *labels;
    TitleStrings *strings;
    char text[TITLE_FORMAT_LIMIT_BYTES + 1];
    char second_text[TITLE_FORMAT_LIMIT_BYTES + 1];
    ArgumentPack pack;
    uint64_t message[TITLE_MESSAGE_LIMIT_WORDS];
};

/* The words of a record after its head. Reading past the block gives zeros, and sets `failed`. */
typedef struct Body {
    const uint64_t *word;
    const uint64_t *end;
    bool failed;
} Body;

static uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

TitleReader *title_reader_new(void *memory, size_t size_bytes)
{
    TitleReader *reader = g_malloc(sizeof *reader);
    memset(reader, 0, offsetof(TitleReader, text));
    reader->header = memory;
    reader->strings = title_strings_new();
    reader->block_count = size_bytes / TITLE_BLOCK_BYTES;
    return reader;
}

void title_reader_free(TitleReader *reader)
{
    g_clear_pointer(&reader->labels, title_stream_free);
    title_strings_free(reader->strings);
    g_free(reader);
}

static bool enter_block(TitleStream *stream, uint32_t index)
{
    if (index < TITLE_HEADER_BLOCKS || index >= stream->reader->block_count)
        return false;
    stream->scope_bias += ((uint64_t)stream->block_index + 1 - index) * TITLE_BLOCK_BYTES;
    stream->block_index = index;
    stream->block_has_hole = false;
    stream->word = title_block(stream->reader->header, index)->words;
    stream->end = stream->word + TITLE_BLOCK_WORDS;
    return true;
}

static void free_block(TitleStream *stream, uint32_t used_words)
{
    TitleHeader *header = stream->reader->header;
    uint32_t index = stream->block_index;
    memset(title_block(header, index), 0, offsetof(TitleBlock, words) + used_words * 8);
    __atomic_fetch_and(&header->used[index / 64], ~(UINT64_C(1) << index % 64), __ATOMIC_RELEASE);
    __atomic_fetch_sub(&header->used_count, 1, __ATOMIC_RELEASE);
}

static int compare_starts(const void *left, const void *right)
{
    const TitleStream *const *streams[] = {left, right};
    int64_t later = title_head_ticks_after((*streams[0])->first_head,
                                           (*streams[1])->first_head >> TITLE_TICKS_SHIFT);
    return (later > 0) - (later < 0);
}

void title_reader_take_streams(TitleReader *reader, GPtrArray *streams)
{
    uint32_t started_count = __atomic_load_n(&reader->header->started_count, __ATOMIC_ACQUIRE);
    if (started_count == reader->started_count)
        return;
    reader->started_count = started_count;
    unsigned old_count = streams->len;
    for (uint32_t word = 0; word < reader->block_count / 64; word++) {
        uint64_t bits = __atomic_exchange_n(&reader->header->started[word], 0, __ATOMIC_ACQUIRE);
        for (; bits && reader->stream_count < reader->block_count; bits &= bits - 1) {
            TitleStream stream = {.reader = reader};
            if (!enter_block(&stream, word * 64 + __builtin_ctzll(bits)))
                continue;
            stream.first_head = load(stream.word);
            reader->stream_count++;
            g_ptr_array_add(streams, g_memdup2(&stream, sizeof stream));
        }
    }
    if (streams->len > old_count)
        qsort(streams->pdata + old_count, streams->len - old_count, sizeof(void *), compare_starts);
}

bool title_reader_is_overwritten(const TitleReader *reader)
{
    const TitleHeader *header = reader->header;
    return load(&header->reserved[G_N_ELEMENTS(header->reserved) - 1]) ||
           load(&header->reserved_after[0]);
}

bool title_reader_is_filling(const TitleReader *reader)
{
    return __atomic_load_n(&reader->header->used_count, __ATOMIC_RELAXED) > reader->block_count / 4;
}

int64_t title_reader_lost_count(const TitleReader *reader, uint64_t *from_ticks)
{
    uint64_t lost_count = load(&reader->header->lost_count);
    *from_ticks = load(&reader->header->lost_ticks);
    return MIN(lost_count, COUNT_LIMIT);
}

int64_t title_reader_reported_count(const TitleReader *reader)
{
    return reader->reported_count;
}

static void free_site(TitleReader *reader, TitleSite *site)
{
    if (site)
        reader->site_bytes -= sizeof *site + site->format_size;
    g_free(site);
}

void title_stream_free(TitleStream *stream)
{
    for (uint32_t number = 0; number < stream->site_capacity; number++)
        free_site(stream->reader, stream->sites[number]);
    stream->reader->site_bytes -= stream->site_capacity * sizeof *stream->sites;
    stream->reader->stream_count--;
    g_free(stream->sites);
    g_free(stream);
}

static uint64_t take_word(Body *body)
{
    if (G_LIKELY(body->word < body->end))
        return load(body->word++);
    body->failed = true;
    return 0;
}

/* Returns a place in the shared memory, or NULL. */
static const char *take_string(Body *body, size_t limit_bytes, size_t *size_bytes)
{
    uint64_t word = take_word(body);
    *size_bytes = 0;
    if (word == 0)
        return NULL;
    if (word - 1 > limit_bytes || word - 1 > (size_t)(body->end - body->word) * 8) {
        body->failed = true;
        return NULL;
    }
    const char *text = (const char *)body->word;
    *size_bytes = word - 1;
    body->word += title_string_words(*size_bytes) - 1;
    return text;
}

static const char *take_text(TitleReader *reader, Body *body, size_t limit_bytes)
{
    size_t size_bytes;
    const char *text = take_string(body, limit_bytes, &size_bytes);
    if (text)
        memcpy(reader->text, text, size_bytes);
    reader->text[size_bytes] = '\0';
    return reader->text;
}

static void set_argument_types(TitleSite *site, uint64_t types)
{
    /* By the numbers of tickscope.h. Those that are not in use yet take one word, as pointers do.
     */
    static const char letters[] = "?iulqdppswwppppp";
    for (; types & 15; types >>= 4)
        site->argument_types[site->argument_count++] = letters[types & 15];
    ArgumentType first = (uint8_t)site->argument_types[0];
    site->is_simple =
        site->argument_count <= 1 && first != ARGUMENT_DOUBLE && !argument_type_is_string(first);
}

static void take_site(TitleStream *stream, Body *body, uint32_t number)
{
    TitleReader *reader = stream->reader;
    uint32_t color = take_word(body);
    uint64_t types = take_word(body);
    const char *format = take_text(reader, body, TITLE_FORMAT_LIMIT_BYTES);
    body->failed |= reader->site_bytes > SITE_BYTES_LIMIT;
    if (body->failed)
        return;
    if (number >= stream->site_capacity) {
        uint32_t added = 2 * number + 8 - stream->site_capacity;
        stream->sites = g_renew(TitleSite *, stream->sites, stream->site_capacity + added);
        memset(stream->sites + stream->site_capacity, 0, added * sizeof *stream->sites);
        stream->site_capacity += added;
        reader->site_bytes += added * sizeof *stream->sites;
    }
    size_t format_size = strlen(format);
    free_site(reader, stream->sites[number]);
    TitleSite *site = stream->sites[number] = g_malloc(sizeof *site + format_size + 1);
    *site = (TitleSite){.color = color, .format_size = format_size};
    set_argument_types(site, types);
    memcpy(site->format, format, format_size + 1);
    site->is_a_string = title_site_is_a_string(site);
    site->may_be_numbered = number == TITLE_SCRATCH_SITE && site->argument_count == 0 &&
                            format_size > 0 && g_ascii_isdigit(format[format_size - 1]);
    site->is_simple &= !site->may_be_numbered;
    reader->site_bytes += sizeof *site + format_size;
}

static void take_arguments(ArgumentPack *pack, Body *body, TitleRecord *record)
{
    argument_pack_reset(pack);
    for (const char *type = record->site->argument_types; *type; type++) {
        Argument argument = {.type = *type};
        if (argument_type_is_string(argument.type))
            argument.text = take_string(body, TITLE_STRING_LIMIT_BYTES, &argument.text_size);
        else
            argument.bits = take_word(body);
        argument_pack_add(pack, &argument);
    }
    record->first_argument = pack->first_argument;
    record->more_arguments = argument_pack_blob(pack);
}

static void take_gap(TitleReader *reader, Body *body, TitleGap *gap)
{
    uint64_t fields[4];
    for (size_t index = 0; index < G_N_ELEMENTS(fields); index++)
        fields[index] = take_word(body);
    *gap =
        (TitleGap){.from_ticks = fields[0],
                   .lost_count = MIN(fields[1], (uint64_t)(COUNT_LIMIT - reader->reported_count)),
                   .closed_count = MIN(fields[2], UINT32_MAX),
                   .opened_count = MIN(fields[3], UINT32_MAX)};
    reader->reported_count += gap->lost_count;
}

static void take_message(TitleReader *reader, Body *body, uint32_t size_words, TitleRecord *record)
{
    body->failed = size_words == 0 || size_words > TITLE_MESSAGE_LIMIT_WORDS;
    record->words = reader->message;
    record->word_count = body->failed ? 0 : size_words - 1;
    for (size_t index = 0; index < record->word_count; index++)
        reader->message[index] = take_word(body);
}

/* NULL if the record has ended, or the title passed a null. */
static const char *take_action_text(Body *body, char *copy)
{
    size_t size_bytes;
    const char *text =
        body->word < body->end ? take_string(body, TITLE_FORMAT_LIMIT_BYTES, &size_bytes) : NULL;
    if (!text)
        return NULL;
    copy[size_bytes] = '\0';
    return memcpy(copy, text, size_bytes);
}

static void take_action(TitleStream *stream, Body *body, uint32_t size_words, TitleRecord *record)
{
    TitleReader *reader = stream->reader;
    body->failed =
        size_words < TITLE_ACTION_FIXED_WORDS - 1 || size_words > body->end - stream->word;
    if (body->failed)
        return;
    body->end = stream->word + size_words;
    TitleAction *action = &record->action;
    uint64_t word = take_word(body);
    action->kind = (uint32_t)word;
    action->detail = word >> 32;
    action->subject = take_word(body);
    action->value = body->word < body->end ? take_word(body) : 0;
    action->name = take_action_text(body, reader->text);
    action->text = take_action_text(body, reader->second_text);
    body->word = body->end;
    if (action->kind == ACTION_SCOPE_BASE) {
        stream->scope_base = action->subject;
        stream->scope_bias =
            action->subject - (uintptr_t)title_block(reader->header, stream->block_index);
    } else if (action->kind == ACTION_SCOPE_END) {
        record->kind = TITLE_END;
        record->scope = MAX(action->subject, TITLE_SCOPE_STEP);
        record->is_off_stack = action->detail;
    }
}

/* Whether the action at the stream's place must wait for the earlier ones of other threads. */
static bool concerns_other_threads(const TitleStream *stream)
{
    if (stream->word + 3 > stream->end)
        return false;
    TitleActionKind kind = (uint32_t)load(stream->word + 1);
    uint64_t subject = load(stream->word + 2);
    if (kind < ACTION_SCOPE_END || kind >= ACTION_FIBER_ENTER)
        return kind >= ACTION_FIBER_ENTER;
    return subject >= TITLE_SCOPE_STEP && subject - stream->scope_base >= TITLE_SCOPE_STEP;
}

/* Returns false if the record is nonsense. */
static bool take_record(TitleStream *stream, uint64_t head, TitleRecord *record)
{
    TitleReader *reader = stream->reader;
    Body body = {.word = stream->word + 1, .end = stream->end};
    if (stream->has_started == (record->kind == TITLE_THREAD))
        return false;
    stream->has_started = true;
    switch (record->kind) {
    case TITLE_END:
        title_stream_decode_end(stream, stream->word, head, record);
        break;
    case TITLE_ACTION:
        take_action(stream, &body, title_head_number(head), record);
        break;
    case TITLE_SCOPE:
    case TITLE_BEGIN:
        title_stream_decode_begin(stream, stream->word, record);
        /* fall through */
    case TITLE_MARKER:
        record->site = title_stream_site(stream, head);
        if (!record->site)
            return false;
        take_arguments(&reader->pack, &body, record);
        if (record->site->is_a_string)
            title_strings_rewrite(reader->strings, record);
        else if (record->site->may_be_numbered && record->kind == TITLE_BEGIN)
            title_strings_split_number(reader->strings, record);
        break;
    case TITLE_COUNTER:
        record->site = title_stream_site(stream, head);
        memcpy(&record->value, &(uint64_t){take_word(&body)}, sizeof record->value);
        body.failed |= !record->site;
        break;
    case TITLE_SITE:
        take_site(stream, &body, title_head_number(head));
        break;
    case TITLE_THREAD:
        record->first_argument = (int64_t)(take_word(&body) & INT32_MAX);
        /* fall through */
    case TITLE_NAME:
        record->name = take_text(reader, &body, TITLE_NAME_LIMIT_BYTES);
        break;
    case TITLE_GAP:
        take_gap(reader, &body, &record->gap);
        break;
    case TITLE_GPU:
        take_message(reader, &body, title_head_number(head), record);
        break;
    default:
        return false;
    }
    stream->word = body.word;
    return !body.failed;
}

static bool read_label(TitleReader *reader, const uint64_t *words, size_t word_count,
                       TitleRecordKind kind, TitleRecord *record)
{
    if (!reader->labels) {
        reader->labels =
            g_memdup2(&(TitleStream){reader, .has_started = true}, sizeof(TitleStream));
        reader->stream_count++;
    }
    TitleStream *stream = reader->labels;
    stream->word = words;
    stream->end = words + word_count;
    record->kind = TITLE_SITE;
    if (!take_record(stream, 0, record))
        return false;
    record->kind = kind;
    return take_record(stream, 0, record);
}

bool title_reader_read_label(TitleReader *reader, const uint64_t *words, size_t word_count,
                             TitleRecord *record)
{
    return read_label(reader, words, word_count, TITLE_BEGIN, record);
}

/* The first word after a record that was reserved but not finished; `end` if all are zero. */
static const uint64_t *pass_hole(const uint64_t *hole, const uint64_t *end)
{
    uint64_t head = load(hole);
    if (title_head_kind(head) == TITLE_PENDING)
        return hole + CLAMP(title_head_number(head), 1, end - hole);
    const uint64_t *word = hole;
    while (word < end && !load(word))
        word++;
    /* If that is the body of a record being written just now, its head is there by now too. */
    for (const uint64_t *earlier = word; earlier > hole; earlier--)
        word = load(earlier - 1) ? earlier - 1 : word;
    return word;
}

typedef enum Progress {
    PROGRESS_AGAIN,
    PROGRESS_DONE /* with a status */
} Progress;

static Progress step_over_hole(TitleStream *stream, const TitleLimit *limit, const uint64_t *end,
                               bool is_sealed, TitleRecord *record, TitleStatus *status)
{
    if (is_sealed && !stream->waiting_since_ns)
        stream->waiting_since_ns = limit->now_ns;
    if (!limit->is_final &&
        (!is_sealed || limit->now_ns - stream->waiting_since_ns < HOLE_PATIENCE_NS))
        return PROGRESS_DONE;
    const uint64_t *after = pass_hole(stream->word, end);
    if (after == stream->word)
        return PROGRESS_AGAIN;
    if (!is_sealed && (after == end || !load(after)))
        return PROGRESS_DONE; /* nothing follows: that call never returned */
    stream->word = after;
    stream->waiting_since_ns = 0;
    stream->block_has_hole = true;
    *record = (TitleRecord){.kind = TITLE_GAP, .gap.lost_count = 1};
    *status = stream->has_started ? TITLE_READ : TITLE_DAMAGED;
    return PROGRESS_DONE;
}

/* There is no whole record at the stream's place: it goes on in the next block, or waits. */
static Progress step_without_record(TitleStream *stream, const TitleLimit *limit,
                                    TitleRecord *record, TitleStatus *status)
{
    TitleBlock *block = title_block(stream->reader->header, stream->block_index);
    uint32_t next = __atomic_load_n(&block->next, __ATOMIC_ACQUIRE);
    bool is_sealed = next != TITLE_NEXT_NOT_YET;
    uint32_t used_words =
        is_sealed ? __atomic_load_n(&block->used_words, __ATOMIC_RELAXED) : TITLE_BLOCK_WORDS;
    *status = used_words > TITLE_BLOCK_WORDS ? TITLE_DAMAGED : TITLE_WAITING;
    if (*status == TITLE_DAMAGED)
        return PROGRESS_DONE;
    if (stream->word < block->words + used_words) {
        if (title_head_kind(load(stream->word)) > TITLE_PENDING)
            return PROGRESS_AGAIN;
        return step_over_hole(stream, limit, block->words + used_words, is_sealed, record, status);
    }
    if (!is_sealed)
        return PROGRESS_DONE;

    bool has_exited = next == TITLE_NEXT_EXITED;
    record->ticks = load(&block->exit_ticks);
    if (has_exited && record->ticks > limit->ticks)
        return PROGRESS_DONE;
    if (!stream->block_has_hole || has_exited)
        free_block(stream, used_words);
    else
        block->next = TITLE_NEXT_NOT_YET; /* so that no chain can loop through it */
    stream->waiting_since_ns = 0;
    *status = has_exited ? TITLE_EXITED : TITLE_DAMAGED;
    return enter_block(stream, next) ? PROGRESS_AGAIN : PROGRESS_DONE;
}

static void take_pix_event(TitleReader *reader, const uint64_t *words, size_t word_count,
                           TitleRecord *record)
{
    PixLabel label;
    record->kind = pix_event_decode(words, word_count, &label);
    record->scope = 0;
    record->is_off_stack = false;
    if (record->kind != TITLE_END &&
        (!record->kind || !read_label(reader, label.words, label.word_count, record->kind, record)))
        *record = (TitleRecord){TITLE_GAP, record->ticks, .gap = {record->ticks, .lost_count = 1}};
}

/* A thread's last event is read while its record is open, since the thread may sleep for long. */
static Progress step_through_pix(TitleStream *stream, uint64_t head, TitleRecord *record,
                                 TitleStatus *status)
{
    uint32_t settled_words = title_head_number(head);
    const uint64_t *end = stream->word + (settled_words ?: TITLE_PIX_ROOM_WORDS);
    *status = TITLE_DAMAGED;
    if (!stream->has_started || settled_words > TITLE_PIX_ROOM_WORDS || end > stream->end)
        return PROGRESS_DONE;
    TitleBlock *block = title_block(stream->reader->header, stream->block_index);
    bool is_over = settled_words || (end < stream->end && load(end)) ||
                   __atomic_load_n(&block->next, __ATOMIC_ACQUIRE) != TITLE_NEXT_NOT_YET;
    uint64_t words[TITLE_PIX_ROOM_WORDS];
    size_t count = 0;
    for (const uint64_t *word = stream->word + 1; word < end; word++)
        words[count++] = load(word);
    if (load(stream->word) != head)
        return PROGRESS_AGAIN; /* some of those words may be the next record's */

    count = stream->has_read_pix ? 0 : settled_words ? count : pix_event_size(words, count);
    stream->has_read_pix = !is_over && (stream->has_read_pix || count);
    stream->word = is_over ? end : stream->word;
    *status = count ? TITLE_READ : TITLE_WAITING;
    if (count)
        take_pix_event(stream->reader, words, count, record);
    return is_over && !count ? PROGRESS_AGAIN : PROGRESS_DONE;
}

TitleStatus title_stream_read(TitleStream *stream, const TitleLimit *limit, TitleRecord *record)
{
    /* An honest title needs three steps at most: a new block, a site, an event. */
    for (int step = 0; step < 16; step++) {
        uint64_t head = stream->word < stream->end ? load(stream->word) : 0;
        if (title_head_kind(head) <= TITLE_PENDING) {
            TitleStatus status;
            if (step_without_record(stream, limit, record, &status) == PROGRESS_DONE)
                return status;
            continue;
        }
        int64_t later = title_head_ticks_after(head, limit->ticks);
        if (later > 0)
            break;
        record->kind = title_head_kind(head);
        record->ticks = limit->ticks + later;
        if (record->kind == TITLE_ACTION && (uint64_t)-later < limit->held_ticks &&
            concerns_other_threads(stream))
            return TITLE_HELD;
        if (record->kind == TITLE_PIX) {
            TitleStatus status;
            if (step_through_pix(stream, head, record, &status) == PROGRESS_DONE)
                return status;
            continue;
        }
        if (!take_record(stream, head, record))
            return TITLE_DAMAGED;
        if (record->kind != TITLE_SITE)
            return TITLE_READ;
    }
    return TITLE_WAITING;
}
