# What the libraries inside a title share. It runs inside malloc, so the compiler must bring in
# neither vector registers nor calls of libc.
file(GLOB sources CONFIGURE_DEPENDS *.c ../../cfi/*.c)
add_library(target_common OBJECT ${sources})
set_target_properties(target_common PROPERTIES
                      POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(target_common PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(target_common PRIVATE -O2 -mgeneral-regs-only -ffreestanding
                       -fno-stack-protector -fasynchronous-unwind-tables)
