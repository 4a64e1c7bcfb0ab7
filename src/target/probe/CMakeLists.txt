# libtickscope-probe.so, which times hooked calls inside a title. The stub saves no vector register
# and any libc function may be hooked, so the compiler must bring in neither.
file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_library(tickscope_probe SHARED ${sources})
set_target_properties(tickscope_probe PROPERTIES
                      OUTPUT_NAME tickscope-probe C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tickscope)
target_include_directories(tickscope_probe PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(tickscope_probe PRIVATE
                       "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-ffreestanding>"
                       "$<$<COMPILE_LANGUAGE:C>:-fno-stack-protector;-fcf-protection=none>")
target_link_options(tickscope_probe PRIVATE LINKER:--no-undefined,-z,nodelete,-z,now)
install(TARGETS tickscope_probe LIBRARY DESTINATION libexec/tickscope)
