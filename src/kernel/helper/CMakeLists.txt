add_executable(tickscope-helper main.c file_io.c gpu.c)
target_link_libraries(tickscope-helper PRIVATE tool_options bpf_programs)
set_target_properties(tickscope-helper PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tickscope)
install(TARGETS tickscope-helper DESTINATION libexec/tickscope)
