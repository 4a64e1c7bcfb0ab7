# libtickscope-memory.so, which reports a title's allocations. Its entry saves no vector register,
# and it runs inside malloc, so the compiler must bring in neither those nor calls of libc.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-ffreestanding>"
                    "$<$<COMPILE_LANGUAGE:C>:-fno-stack-protector;-fasynchronous-unwind-tables>")
include_directories(${PROJECT_SOURCE_DIR}/src)

add_library(tickscope_memory SHARED entry.S hooks.c report.c sandbox.c sandbox_entry.S walk.c)
set_target_properties(tickscope_memory PROPERTIES
                      OUTPUT_NAME tickscope-memory C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tickscope)
target_link_libraries(tickscope_memory PRIVATE target_common)
target_link_options(tickscope_memory PRIVATE LINKER:--no-undefined,-z,nodelete,-z,now)
install(TARGETS tickscope_memory LIBRARY DESTINATION libexec/tickscope)
