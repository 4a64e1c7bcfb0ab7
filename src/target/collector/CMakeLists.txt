# The library that ITT and NVTX load into a title, when a variable names it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tickscope_collector SHARED ${sources})
set_target_properties(tickscope_collector PROPERTIES
                      OUTPUT_NAME tickscope-collector C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tickscope
                      INSTALL_RPATH "$ORIGIN/../../lib")
target_include_directories(tickscope_collector PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(tickscope_collector PRIVATE -O2)
target_link_libraries(tickscope_collector PRIVATE tickscope_runtime)
target_link_options(tickscope_collector PRIVATE LINKER:--no-undefined,-z,nodelete,-z,now)
install(TARGETS tickscope_collector LIBRARY DESTINATION libexec/tickscope)
