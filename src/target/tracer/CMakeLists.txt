# libtickscope-tracer.so, which hands a thread of a title to the recorder. The stub saves no vector
# register and any libc function may be hooked, so the compiler must bring in neither.
add_library(tickscope_tracer SHARED tracer.c stub.S)
set_target_properties(tickscope_tracer PROPERTIES
                      OUTPUT_NAME tickscope-tracer C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tickscope)
target_include_directories(tickscope_tracer PRIVATE
                           ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(tickscope_tracer PRIVATE
                       "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-fno-stack-protector>")
target_link_options(tickscope_tracer PRIVATE LINKER:--no-undefined,-z,nodelete,-z,now)
install(TARGETS tickscope_tracer LIBRARY DESTINATION libexec/tickscope)
