# The library that a launch preloads into node. It links libc alone.
add_library(node_switches MODULE switches.c ../runtime/imports.c)
set_target_properties(node_switches PROPERTIES OUTPUT_NAME tickscope-node C_VISIBILITY_PRESET hidden)
target_include_directories(node_switches PRIVATE ${PROJECT_SOURCE_DIR}/src)
# musl lacks the fortified functions, and its loader would refuse to start node.
target_compile_options(node_switches PRIVATE -U_FORTIFY_SOURCE)
target_link_options(node_switches PRIVATE LINKER:--no-undefined)
install(TARGETS node_switches LIBRARY DESTINATION lib)
