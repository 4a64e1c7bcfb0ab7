#include "builder/builder.h"

#include "base/error.h"
#include "builder/futex.h"
#include "builder/locks.h"
#include "builder/tasks.h"

Builder *builder_new(Writer *writer, const BuilderOptions *options, int kallsyms_fd)
{
    Builder *builder = g_new(Builder, 1);
    *builder = (Builder){.options = *options,
                         .writer = writer,
                         .losses = g_hash_table_new(NULL, NULL),
                         .sentences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    builder->registry = registry_new(builder);
    builder->stacks = stacks_new(builder, kallsyms_fd);
    builder->locks = locks_new(builder);
    builder->futexes = futexes_new(builder);
    return builder;
}

void builder_describe(Builder *builder, const char *capture_type)
{
    writer_add_metadata(builder->writer, "type", "%s", capture_type);
    writer_add_metadata(builder->writer, "version", TICKSCOPE_VERSION);
    writer_add_metadata(builder->writer, "start", "%ld", builder->start_ns);
}

void builder_finish(Builder *builder, int64_t end_ns, const volatile int *hurry)
{
    if (builder->registry)
        registry_finish(g_steal_pointer(&builder->registry), end_ns);
    g_clear_pointer(&builder->futexes, futexes_free);
    g_clear_pointer(&builder->locks, locks_free);
    if (builder->stacks)
        stacks_finish(g_steal_pointer(&builder->stacks), hurry);
}

void builder_free(Builder *builder)
{
    builder_finish(builder, builder->start_ns, &(int){true});
    g_hash_table_unref(builder->losses);
    g_hash_table_unref(builder->sentences);
    g_queue_clear_full(&builder->unsaid, g_free);
    g_free(builder);
}

void builder_lose(Builder *builder, const char *source, int64_t thread_id, int64_t from_ns,
                  int64_t to_ns, int64_t count)
{
    from_ns = MAX(from_ns, builder->start_ns);
    LossRow row = {{thread_id, from_ns, MAX(to_ns - from_ns, 0)}, count, source};
    writer_add(builder->writer, STREAM_LOSSES, &row);

    const char *key = g_intern_string(source);
    gsize total = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->losses, key)) + count;
    g_hash_table_insert(builder->losses, (void *)key, GSIZE_TO_POINTER(total));
    builder->lost_count += count;
}

void builder_lose_tally(Builder *builder, LossRow *tally)
{
    if (tally->count > 0)
        builder_lose(builder, tally->source, tally->span.lane, tally->span.start_ns,
                     span_end_ns(&tally->span), tally->count);
    tally->count = 0;
}

/* With FEATURE_NONE, it is a warning. */
G_GNUC_PRINTF(3, 0)
static void store_once(Builder *builder, Feature feature, const char *format, va_list arguments)
{
    char *sentence = g_strdup_vprintf(format, arguments);
    if (!g_hash_table_add(builder->sentences, sentence))
        return;
    if (feature)
        writer_add_metadata(builder->writer, "unavailable_feature", "%s", feature_name(feature));
    writer_add_metadata(builder->writer, feature ? "unavailable" : "warning", "%s", sentence);
    g_queue_push_tail(&builder->unsaid, g_strdup(sentence));
}

void builder_warn(Builder *builder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store_once(builder, FEATURE_NONE, format, arguments);
    va_end(arguments);
}

void builder_unavailable(Builder *builder, Feature feature, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store_once(builder, feature, format, arguments);
    va_end(arguments);
    builder->is_unavailable[feature] = true;
}

void builder_say_warnings(Builder *builder)
{
    for (char *sentence; (sentence = g_queue_pop_head(&builder->unsaid)); g_free(sentence))
        say("%s", sentence);
}
