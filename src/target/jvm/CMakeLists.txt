# The agent that a launch gives to a JVM. It links libc alone.
add_library(jvm_agent MODULE agent.c options.c)
set_target_properties(jvm_agent PROPERTIES OUTPUT_NAME tickscope-jvm C_VISIBILITY_PRESET hidden)
target_include_directories(jvm_agent PRIVATE ${PROJECT_SOURCE_DIR}/src)
# musl lacks the fortified functions, and a JVM does not start without its agents.
target_compile_options(jvm_agent PRIVATE -U_FORTIFY_SOURCE)
target_link_options(jvm_agent PRIVATE LINKER:--no-undefined)
install(TARGETS jvm_agent LIBRARY DESTINATION lib)
