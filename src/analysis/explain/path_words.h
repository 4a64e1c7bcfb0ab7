/* Puts a path of the call tree into few words: "render_scene > compile_shader > snprintf". */
#pragma once

#include "analysis/explain/excess_tree.h"

/* The path from below `above` down to `node`; "" if it has no frame. With TABLE_ROOT for `above`,
 * it starts where it leaves the trunk. The text lasts as long as the filter. */
const char *path_words(const ExcessTree *tree, int above, int node);

/* The innermost of the node and its callers that has the highest rank among them. */
int path_best_node(const ExcessTree *tree, int node);
