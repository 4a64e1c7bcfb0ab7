/* Stores the call stacks of a trace's samples, which it gives as nodes that name their parents. */
#include <xxhash.h>

#include "builder/stacks_tree.h"
#include "convert/import_private.h"

#define NODE_LIMIT 1000000
#define STACK_DEPTH_LIMIT 4096

typedef struct Node {
    uint64_t key;
    uint64_t parent_key; /* 0 for an outermost node */
    int64_t frame_id;    /* 0 if it stands for no function, or is not described yet */
    int64_t stack_id;    /* 0 until a sample has needed it */
    uint32_t epoch;      /* of that id */
    bool is_described;
    bool is_idle;
} Node;

typedef struct ImportStacks {
    GHashTable *nodes;
    IdTable ids; /* of modules, files and frames, by a hash of their text */
    StackTree tree;
} ImportStacks;

static Node *find_node(Import *import, uint64_t key)
{
    if (!import->stacks) {
        import->stacks = g_new(ImportStacks, 1);
        import->stacks->nodes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
        id_table_init(&import->stacks->ids, 22);
        stack_tree_init(&import->stacks->tree, import->writer);
    }
    GHashTable *nodes = import->stacks->nodes;
    Node *node = g_hash_table_lookup(nodes, &key);
    if (!node && g_hash_table_size(nodes) < NODE_LIMIT) {
        node = g_memdup2(&(Node){.key = key}, sizeof *node);
        g_hash_table_insert(nodes, &node->key, node);
    }
    return node;
}

void import_stacks_clear(Import *import)
{
    if (!import->stacks)
        return;
    g_hash_table_unref(import->stacks->nodes);
    id_table_destroy(&import->stacks->ids);
    stack_tree_destroy(&import->stacks->tree);
    g_free(import->stacks);
}

/* Returns whether `*id` is new, so that its row must be written. */
static bool find_id(Import *import, StreamKind kind, const char *text, uint64_t seed, int64_t *id)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), seed + kind);
    if ((*id = id_table_get(&import->stacks->ids, hash.low64, hash.high64)))
        return false;
    *id = writer_new_id(import->writer, kind);
    id_table_set(&import->stacks->ids, hash.low64, hash.high64, *id);
    return true;
}

static int64_t store_frame(Import *import, const ImportedFunction *function)
{
    Writer *writer = import->writer;
    int64_t module_id, file_id = 0, frame_id;
    if (find_id(import, STREAM_MODULES, function->module, 0, &module_id))
        writer_add(writer, STREAM_MODULES,
                   &(ModuleRow){module_id, MODULE_ANONYMOUS, true, true, function->module, "", ""});
    if (*function->file && find_id(import, STREAM_FILES, function->file, 0, &file_id))
        writer_add(writer, STREAM_FILES, &(FileRow){file_id, function->file});
    const int64_t place[] = {module_id, file_id, function->line, function->column};
    if (!find_id(import, STREAM_FRAMES, function->name, XXH64(place, sizeof place, 0), &frame_id))
        return frame_id;
    int64_t function_id = writer_new_id(writer, STREAM_FUNCTIONS);
    int64_t location_id = writer_new_id(writer, STREAM_LOCATIONS);
    writer_add(writer, STREAM_FUNCTIONS,
               &(FunctionRow){function_id, module_id, file_id, function->line, function->name,
                              function->name});
    writer_add(writer, STREAM_LOCATIONS,
               &(LocationRow){location_id, function_id, file_id, function->line, 0});
    writer_add(writer, STREAM_FRAMES, &(FrameRow){frame_id, module_id, 0, location_id});
    return frame_id;
}

void import_describe_node(Import *import, uint64_t key, const ImportedFunction *function)
{
    Node *node = find_node(import, key);
    if (!node)
        import_skip(import, "stack frames past the millionth");
    if (!node || node->is_described)
        return;
    node->is_described = true;
    node->is_idle = g_str_equal(function->name, "(idle)");
    if (!node->is_idle && !g_str_equal(function->name, "(root)"))
        node->frame_id = store_frame(import, function);
}

void import_link_node(Import *import, uint64_t key, uint64_t parent_key)
{
    Node *node = find_node(import, key);
    if (node)
        node->parent_key = parent_key;
}

int64_t import_store_stack(Import *import, uint64_t key)
{
    ImportStacks *stacks = import->stacks;
    Node *leaf = stacks ? g_hash_table_lookup(stacks->nodes, &key) : NULL;
    if (!leaf || leaf->is_idle)
        return leaf ? IMPORT_IDLE : 0;
    if (leaf->stack_id && leaf->epoch == writer_epoch(import->writer))
        return leaf->stack_id;
    int64_t frame_ids[STACK_DEPTH_LIMIT];
    size_t depth = 0;
    bool complete = false;
    const Node *node = leaf;
    for (int steps = 0; node && node->is_described && steps < STACK_DEPTH_LIMIT; steps++) {
        if (node->frame_id)
            frame_ids[depth++] = node->frame_id;
        complete = !node->parent_key;
        node = complete ? NULL : g_hash_table_lookup(stacks->nodes, &node->parent_key);
    }
    stack_tree_reserve(&stacks->tree, depth);
    leaf->epoch = writer_epoch(import->writer);
    for (leaf->stack_id = 0; depth > 0; depth--)
        leaf->stack_id =
            stack_tree_node(&stacks->tree, leaf->stack_id, frame_ids[depth - 1], complete);
    return leaf->stack_id;
}
