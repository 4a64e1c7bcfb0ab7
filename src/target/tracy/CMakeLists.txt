# libtickscope-tracy.so, which has Tracy's C functions as of its release 0.13.
add_library(tickscope_tracy SHARED functions.c)
add_library(Tickscope::Tracy ALIAS tickscope_tracy)
set_target_properties(tickscope_tracy PROPERTIES
                      OUTPUT_NAME tickscope-tracy EXPORT_NAME Tracy SOVERSION 13
                      C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN")
# Programs include both <tracy/Tracy.hpp> and <Tracy.hpp>.
foreach(headers include/tickscope/tracy/public include/tickscope/tracy/public/tracy)
    target_include_directories(tickscope_tracy SYSTEM PUBLIC
                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${headers}>
                               $<INSTALL_INTERFACE:${headers}>)
endforeach()
target_compile_definitions(tickscope_tracy PUBLIC TRACY_ENABLE)
target_compile_options(tickscope_tracy PRIVATE -O2)
target_link_libraries(tickscope_tracy PUBLIC tickscope_runtime)
target_link_options(tickscope_tracy PRIVATE LINKER:--no-undefined,-z,now)

configure_file(tickscope-tracy.pc.in tickscope-tracy.pc @ONLY)
install(TARGETS tickscope_tracy EXPORT Tickscope LIBRARY DESTINATION lib)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tickscope-tracy.pc DESTINATION lib/pkgconfig)
