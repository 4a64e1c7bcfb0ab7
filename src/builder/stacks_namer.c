#include "builder/stacks_namer.h"

#include <pthread.h>
#include <signal.h>

#include "base/duration.h"
#include "base/error.h"
#include "symbols/binary/id_table.h"
#include "symbols/jit/code.h"
#include "symbols/names/demangle.h"
#include "symbols/names/elf_names.h"
#include "symbols/names/kernel_names.h"
#include "symbols/names/name_store.h"
#include "symbols/names/own_code.h"
#include "symbols/names/sampled_code.h"
#include "symbols/pe/pe_names.h"

#define FRAME_TABLE_BITS 19
#define INFLATION_LIMIT_BYTES (80 << 20)
#define BATCH_FRAME_LIMIT 256
#define BATCHES_PER_DRAIN 4
#define CODE_QUESTION_FRAMES 8 /* a question about code fills a batch as this many frames do */
#define RECENT_FRAME_COUNT (1 << 17)

/* Waking the worker takes a core from the title, so a few frames wait this long for company. */
#define BATCH_DELAY_NS (50 * MILLISECOND_NS)

/* Frames kept to be asked about again at the end. */
#define RETRY_LIMIT 262144

#define HURRY_POLL_US 20000
#define SILENT_WAIT_NS (3 * SECOND_NS)

struct Module {
    ModuleRow row;      /* as last stored; owns its text */
    NameSource *source; /* used only under the namer's lock */
    GArray *waiting;    /* of Question, not handed over yet; or NULL */
    GArray *retries;    /* of Question; or NULL */
};

typedef struct RecentFrame {
    uint32_t id;
    uint16_t sample_counts[2]; /* as a caller, and as the innermost frame */
    Module *module;
    uint64_t address;
} RecentFrame;

/* About a frame or the code around it, about what was inlined into a function, or about one that
 * was not hooked. */
typedef struct Question {
    uint64_t address;
    int64_t frame_id;
    int64_t container_id;
    const char *skip_reason;
    NewSamples samples; /* with a count, the question is about code */
    bool omits_inlined;
    /* The answer. */
    uint32_t place_count;
    bool is_final;
} Question;

/* Goes to the worker with frames of one module, and comes back with their names. */
typedef struct Batch {
    Module *module; /* NULL tells the worker to end */
    GArray *questions;
    bool is_retry;
    int64_t asked_ns;
    CodeLocations places; /* of each question in turn */
    CodeCopy *code;
    NameQuality quality;
} Batch;

struct Namer {
    Writer *writer;
    NameStore *store;
    Symbolizer *symbolizer;
    IdTable frames;             /* by module and address */
    RecentFrame *recent_frames; /* by id, modulo RECENT_FRAME_COUNT */
    CodeCopier *copier;         /* the worker's */
    GPtrArray *modules;
    GHashTable *binary_modules;
    GPtrArray *waiting_modules;
    int64_t handed_over_ns;
    size_t retry_count;

    GHashTable *containers; /* the ids of the functions whose inlined ones have been asked for */
    char *latest_name;

    GMutex lock; /* for the sources and the symbolizer */
    GThread *worker;
    GAsyncQueue *asked;
    GAsyncQueue *answered;
    GQueue batches_out; /* they come back in order */
};

static void answer(Namer *namer, Batch *batch)
{
    NameSource *source = batch->module->source;
    code_locations_init(&batch->places);
    if (source->refresh)
        source->refresh(source, batch->is_retry);
    FOR_EACH (Question, question, batch->questions) {
        guint earlier_count = batch->places.items->len;
        if (question->samples.count)
            code_copier_copy(namer->copier, source, question->address, question->samples,
                             &batch->code);
        else if (!question->container_id)
            question->is_final = source->describe(source, question->address, &batch->places);
        else if (source->list_inlined)
            source->list_inlined(source, question->address, &batch->places);
        question->place_count = batch->places.items->len - earlier_count;
    }
    if (source->rest)
        source->rest(source);
    batch->quality = source->quality;
    batch->quality.problem = g_strdup(source->quality.problem);
}

static void *work(void *data)
{
    Namer *namer = data;
    /* A batch thread gets its fair share, but preempts nobody when it wakes. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    for (Batch *batch; (batch = g_async_queue_pop(namer->asked))->module;) {
        g_mutex_lock(&namer->lock);
        answer(namer, batch);
        g_mutex_unlock(&namer->lock);
        g_async_queue_push(namer->answered, batch);
    }
    return NULL;
}

/* Started on first use, after the title is forked. Signals are for the recorder's own thread. */
static void start_worker(Namer *namer)
{
    sigset_t blocked;
    sigset_t earlier;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
    namer->worker = g_thread_new("tickscope-names", work, namer);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

static void module_free(void *data)
{
    Module *module = data;
    name_source_free(module->source);
    g_free((char *)module->row.problem);
    g_free(module);
}

Namer *namer_new(Writer *writer, char **symbol_paths)
{
    Namer *namer = g_new0(Namer, 1);
    namer->writer = writer;
    namer->store = name_store_new(writer);
    namer->symbolizer = symbolizer_new(symbol_paths, INFLATION_LIMIT_BYTES);
    id_table_init(&namer->frames, FRAME_TABLE_BITS);
    namer->recent_frames = g_new0(RecentFrame, RECENT_FRAME_COUNT);
    namer->copier = code_copier_new();
    namer->modules = g_ptr_array_new_with_free_func(module_free);
    namer->binary_modules = g_hash_table_new(NULL, NULL);
    namer->waiting_modules = g_ptr_array_new();
    namer->containers = g_hash_table_new(NULL, NULL);
    namer->asked = g_async_queue_new();
    namer->answered = g_async_queue_new();
    return namer;
}

static Module *add_module(Namer *namer, const ModuleRow *row, NameSource *source)
{
    Module *module = g_new0(Module, 1);
    module->row = *row;
    module->row.id = writer_new_id(namer->writer, STREAM_MODULES);
    module->row.problem = g_strdup(row->problem ? row->problem : "");
    module->source = source;
    writer_add(namer->writer, STREAM_MODULES, &module->row);
    g_ptr_array_add(namer->modules, module);
    return module;
}

Module *namer_binary_module(Namer *namer, const Binary *binary)
{
    Module *module = g_hash_table_lookup(namer->binary_modules, binary);
    if (module)
        return module;
    ModuleRow row = {.kind = binary->fd < 0 ? MODULE_UNREAD
                             : binary->pe   ? MODULE_PE
                                            : MODULE_ELF,
                     .has_symbols = binary->has_symbols,
                     .has_lines = binary->has_lines,
                     .path = binary->path,
                     .build_id = binary->build_id,
                     .problem = binary->problem};
    Numbering numbering = row.kind == MODULE_UNREAD ? FILE_OFFSETS : LINK_ADDRESSES;
    module = add_module(namer, &row,
                        binary->pe ? pe_names_new(namer->symbolizer, binary)
                                   : elf_names_new(namer->symbolizer, binary, numbering));
    g_hash_table_insert(namer->binary_modules, (void *)binary, module);
    return module;
}

Module *namer_add_kernel_module(Namer *namer, int kallsyms_fd)
{
    ModuleRow row = {.kind = MODULE_KERNEL, .path = KERNEL_PATH, .build_id = ""};
    return add_module(namer, &row, kernel_names_new(kallsyms_fd));
}

Module *namer_add_own_module(Namer *namer)
{
    ModuleRow row = {.kind = MODULE_ANONYMOUS, .path = OWN_CODE_PATH, .build_id = ""};
    return add_module(namer, &row, own_code_names_new());
}

Module *namer_add_jit_module(Namer *namer)
{
    ModuleRow row = {.kind = MODULE_ANONYMOUS, .path = JIT_PATH, .build_id = ""};
    return add_module(namer, &row, g_new0(NameSource, 1));
}

Module *namer_add_unknown_module(Namer *namer)
{
    ModuleRow row = {.kind = MODULE_ANONYMOUS, .path = UNKNOWN_PATH, .build_id = ""};
    return add_module(namer, &row, g_new0(NameSource, 1));
}

Module *namer_add_script_module(Namer *namer, const char *language)
{
    g_autofree char *path = g_strdup_printf("[%s]", language);
    ModuleRow row = {.kind = MODULE_ANONYMOUS,
                     .has_symbols = true,
                     .has_lines = true,
                     .path = g_intern_string(path),
                     .build_id = ""};
    return add_module(namer, &row, g_new0(NameSource, 1));
}

int64_t module_id(const Module *module)
{
    return module->row.id;
}

static void add_question(GArray **questions, Question question)
{
    if (!*questions)
        *questions = g_array_new(FALSE, FALSE, sizeof(Question));
    g_array_append_val(*questions, question);
}

static void ask_soon(Namer *namer, Module *module, Question question)
{
    if (!module->waiting)
        g_ptr_array_add(namer->waiting_modules, module);
    add_question(&module->waiting, question);
}

/* An address in the kernel would give away where the kernel lies, so such a frame has the offset in
 * its function, once `place` is known. */
static int64_t stored_address(const Module *module, uint64_t address, const CodeLocation *place)
{
    if (module->row.kind != MODULE_KERNEL)
        return (int64_t)address;
    return place ? (int64_t)place->function_offset : 0;
}

static int64_t frame_id_of(Namer *namer, Module *module, uint64_t address, bool omits_inlined)
{
    int64_t key = omits_inlined ? -module->row.id : module->row.id;
    int64_t id = id_table_get(&namer->frames, key, address);
    if (G_LIKELY(id))
        return id;
    id = writer_new_id(namer->writer, STREAM_FRAMES);
    id_table_set(&namer->frames, key, address, id);
    writer_add(namer->writer, STREAM_FRAMES,
               &(FrameRow){id, module->row.id, stored_address(module, address, NULL), 0});
    ask_soon(namer, module, (Question){address, .frame_id = id, .omits_inlined = omits_inlined});
    if (module->source->find_function)
        namer->recent_frames[id % RECENT_FRAME_COUNT] = (RecentFrame){id, {0}, module, address};
    return id;
}

int64_t namer_frame_id(Namer *namer, Module *module, uint64_t address)
{
    return frame_id_of(namer, module, address, false);
}

int64_t namer_outer_frame_id(Namer *namer, int64_t frame_id)
{
    const RecentFrame *frame = &namer->recent_frames[frame_id % RECENT_FRAME_COUNT];
    return frame->id == frame_id && frame->module
               ? frame_id_of(namer, frame->module, frame->address, true)
               : frame_id;
}

int64_t namer_place_frame_id(Namer *namer, Module *module, const CodeLocation *place)
{
    int64_t location_id = name_store_add(namer->store, module->row.id, place, 1);
    int64_t id = id_table_get(&namer->frames, module->row.id, location_id);
    if (id)
        return id;
    id = writer_new_id(namer->writer, STREAM_FRAMES);
    id_table_set(&namer->frames, module->row.id, location_id, id);
    writer_add(namer->writer, STREAM_FRAMES, &(FrameRow){id, module->row.id, 0, location_id});
    return id;
}

int64_t namer_store_frame(Namer *namer, Module *module, int64_t id, uint64_t address,
                          const CodeLocation *place)
{
    FrameRow row = {id ? id : writer_new_id(namer->writer, STREAM_FRAMES), module->row.id,
                    (int64_t)address, name_store_add(namer->store, module->row.id, place, 1)};
    writer_add(namer->writer, STREAM_FRAMES, &row);
    return row.id;
}

void namer_keep_code(Namer *namer, int64_t frame_id, bool is_innermost)
{
    RecentFrame *frame = &namer->recent_frames[frame_id % RECENT_FRAME_COUNT];
    uint16_t *count = &frame->sample_counts[is_innermost];
    if (frame->id != frame_id || !frame->module || *count == CODE_SAMPLE_LIMIT)
        return;
    ++*count;
    /* The worker hears of new samples each time that their number has doubled. */
    if ((*count & (*count - 1)) == 0)
        ask_soon(namer, frame->module,
                 (Question){frame->address, .samples = {(*count + 1) / 2, is_innermost}});
}

static int64_t store_function(Namer *namer, const Module *module, CodeLocation place)
{
    g_free(namer->latest_name);
    namer->latest_name = g_strdup(place.name);
    return name_store_add_function(namer->store, module->row.id, &place);
}

int64_t namer_function_id(Namer *namer, Module *module, const FunctionPlace *function,
                          const char **name)
{
    uint64_t address = function->address;
    CodeLocations places;
    code_locations_init(&places);
    g_mutex_lock(&namer->lock);
    module->source->describe(module->source, address, &places);
    g_mutex_unlock(&namer->lock);
    CodeLocation outermost = g_array_index(places.items, CodeLocation, places.items->len - 1);
    FunctionName known = {0};
    if (outermost.is_offset && function->symbol) {
        known = function_name_from_symbol(function->symbol);
        outermost = (CodeLocation){.name = known.name, .signature = known.signature};
    }
    int64_t id = store_function(namer, module, outermost);
    function_name_clear(&known);
    code_locations_destroy(&places);
    if (g_hash_table_add(namer->containers, GSIZE_TO_POINTER(id))) {
        ask_soon(namer, module, (Question){address, .container_id = id});
        if (function->other_address)
            ask_soon(namer, module, (Question){function->other_address, .container_id = id});
    }
    *name = namer->latest_name;
    return id;
}

char *namer_prefer_symbol(Namer *namer, Module *module, uint64_t address, const char *symbol)
{
    NameSource *source = module->source;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&namer->lock);
    return source->prefer_symbol ? source->prefer_symbol(source, address, symbol) : NULL;
}

void namer_add_skipped(Namer *namer, Module *module, uint64_t address, const char *reason)
{
    ask_soon(namer, module, (Question){address, .skip_reason = reason});
}

/* Takes `questions`. */
static void ask(Namer *namer, Module *module, GArray *questions, bool is_retry)
{
    if (!namer->worker)
        start_worker(namer);
    for (guint at = 0; at < questions->len;) {
        Batch *batch = g_new0(Batch, 1);
        batch->module = module;
        batch->is_retry = is_retry;
        batch->questions = g_array_new(FALSE, FALSE, sizeof(Question));
        for (int frames = 0; frames < BATCH_FRAME_LIMIT && at < questions->len; at++) {
            const Question *question = &g_array_index(questions, Question, at);
            g_array_append_vals(batch->questions, question, 1);
            frames += question->samples.count ? CODE_QUESTION_FRAMES : 1;
        }
        batch->asked_ns = clock_now_ns();
        g_queue_push_tail(&namer->batches_out, batch);
        g_async_queue_push(namer->asked, batch);
    }
    g_array_unref(questions);
}

static void hand_over(Namer *namer)
{
    FOR_EACH_POINTER (Module, module, namer->waiting_modules)
        ask(namer, module, g_steal_pointer(&module->waiting), false);
    g_ptr_array_set_size(namer->waiting_modules, 0);
    namer->handed_over_ns = clock_now_ns();
}

void namer_set_quality(Namer *namer, Module *module, const NameQuality *quality)
{
    ModuleRow *row = &module->row;
    const char *problem = quality->problem ? quality->problem : "";
    if (row->has_symbols == quality->has_symbols && row->has_lines == quality->has_lines &&
        g_str_equal(row->problem, problem))
        return;
    row->has_symbols = quality->has_symbols;
    row->has_lines = quality->has_lines;
    g_free((char *)row->problem);
    row->problem = g_strdup(problem);
    writer_add(namer->writer, STREAM_MODULES, row);
}

static void store_about_function(Namer *namer, const Module *module, const Question *question,
                                 const CodeLocation *places)
{
    Writer *writer = namer->writer;
    if (question->skip_reason) {
        SkippedFunctionRow row = {writer_new_id(writer, STREAM_SKIPPED_FUNCTIONS),
                                  store_function(namer, module, places[question->place_count - 1]),
                                  question->skip_reason};
        writer_add(writer, STREAM_SKIPPED_FUNCTIONS, &row);
        return;
    }
    for (const CodeLocation *place = places; place < places + question->place_count; place++) {
        InlinedFunctionRow row = {writer_new_id(writer, STREAM_INLINED_FUNCTIONS),
                                  name_store_add_function(namer->store, module->row.id, place),
                                  question->container_id, place->copy_count, place->size_bytes};
        writer_add(writer, STREAM_INLINED_FUNCTIONS, &row);
    }
}

static void store_frame(Namer *namer, const Batch *batch, const Question *question,
                        const CodeLocation *places)
{
    Module *module = batch->module;
    uint32_t count =
        question->omits_inlined ? MIN(question->place_count, 1) : question->place_count;
    FrameRow row = {question->frame_id, module->row.id,
                    stored_address(module, question->address, places),
                    name_store_add(namer->store, module->row.id,
                                   places + question->place_count - count, count)};
    writer_add(namer->writer, STREAM_FRAMES, &row);
    if (!question->is_final && !batch->is_retry && namer->retry_count++ < RETRY_LIMIT)
        add_question(&module->retries, *question);
}

/* Takes `batch`. */
static void store_answers(Namer *namer, Batch *batch)
{
    Module *module = batch->module;
    const CodeLocation *places = (const CodeLocation *)batch->places.items->data;
    FOR_EACH (const Question, question, batch->questions) {
        if (question->frame_id)
            store_frame(namer, batch, question, places);
        else if (!question->samples.count)
            store_about_function(namer, module, question, places);
        places += question->place_count;
    }
    code_copy_store(batch->code, namer->writer, namer->store, module->row.id);
    namer_set_quality(namer, module, &batch->quality);
    g_queue_pop_head(&namer->batches_out);
    code_locations_destroy(&batch->places);
    g_array_unref(batch->questions);
    g_free(batch->quality.problem);
    g_free(batch);
}

void namer_drain(Namer *namer)
{
    if (namer->waiting_modules->len && clock_now_ns() - namer->handed_over_ns >= BATCH_DELAY_NS)
        hand_over(namer);
    Batch *batch;
    for (int i = 0; i < BATCHES_PER_DRAIN && (batch = g_async_queue_try_pop(namer->answered)); i++)
        store_answers(namer, batch);
}

int64_t namer_waiting_since_ns(const Namer *namer)
{
    const GList *oldest = namer->batches_out.head;
    return oldest ? ((const Batch *)oldest->data)->asked_ns : INT64_MAX;
}

static void await_answers(Namer *namer, const volatile int *hurry)
{
    int64_t speak_at_ns = clock_now_ns() + SILENT_WAIT_NS;
    while (namer->batches_out.length) {
        if (*hurry)
            symbolizer_hurry(namer->symbolizer);
        if (clock_now_ns() >= speak_at_ns) {
            say("still reading symbols; Ctrl-C skips lines and downloads, which \"tickscope symbols\" can add later");
            speak_at_ns = INT64_MAX;
        }
        Batch *batch = g_async_queue_timeout_pop(namer->answered, HURRY_POLL_US);
        if (batch)
            store_answers(namer, batch);
    }
}

void namer_finish(Namer *namer, const volatile int *hurry)
{
    hand_over(namer);
    await_answers(namer, hurry);
    FOR_EACH_POINTER (Module, module, namer->modules) {
        if (module->retries)
            ask(namer, module, g_steal_pointer(&module->retries), true);
    }
    await_answers(namer, hurry);
    if (namer->worker) {
        Batch last = {0};
        g_async_queue_push(namer->asked, &last);
        g_thread_join(namer->worker);
    }

    g_async_queue_unref(namer->asked);
    g_async_queue_unref(namer->answered);
    g_hash_table_unref(namer->containers);
    g_free(namer->latest_name);
    g_ptr_array_unref(namer->waiting_modules);
    g_hash_table_unref(namer->binary_modules);
    g_ptr_array_unref(namer->modules);
    symbolizer_free(namer->symbolizer);
    id_table_destroy(&namer->frames);
    g_free(namer->recent_frames);
    code_copier_free(namer->copier);
    name_store_free(namer->store);
    g_free(namer);
}
