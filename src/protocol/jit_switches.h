/* The variables in which a launch passes switches to the libraries that it preloads. A runtime
 * would abort on a switch that it cannot obey, so it gets them only from a library in its own
 * process. Where that library cannot be loaded, these variables do nothing. */
#pragma once

#define NODE_LIBRARY "libtickscope-node.so"
#define NODE_FLAGS_VARIABLE "TICKSCOPE_V8_FLAGS"
#define NODE_ALONE_VARIABLE "TICKSCOPE_NODE_ALONE" /* the first node passes nothing on */
#define NODE_MAP_FLAG "--perf-basic-prof"

/* These libraries make their files private, and sticky. That bit means nothing on a file, and no
 * runtime sets it, so it tells which files a launch may remove. */
#define JIT_FILE_MODE 01600

#define JVM_LIBRARY "libtickscope-jvm.so"
#define JVM_OPTIONS_VARIABLE "TICKSCOPE_JAVA_OPTIONS"
