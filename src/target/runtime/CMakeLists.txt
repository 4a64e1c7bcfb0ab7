# libtickscope.so, which runs inside titles: it uses libc and nothing else.
file(GLOB sources CONFIGURE_DEPENDS *.c ${TICKSCOPE_ARCH_DIR}/assembly/runtime_*.S)
add_library(tickscope_runtime SHARED ${sources})
add_library(Tickscope::Runtime ALIAS tickscope_runtime)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tickscope_runtime PROPERTIES
                      OUTPUT_NAME tickscope EXPORT_NAME Runtime SOVERSION 1
                      C_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
target_include_directories(tickscope_runtime
                           PRIVATE ${PROJECT_SOURCE_DIR}/src
                           PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                  $<INSTALL_INTERFACE:include>)
target_compile_features(tickscope_runtime PRIVATE c_std_11)
target_compile_definitions(tickscope_runtime PRIVATE _GNU_SOURCE)
# An event costs the same in a title's debug build.
target_compile_options(tickscope_runtime PRIVATE -O2)
# nodelete: threads keep pointers into the library. now: no lazy binding in a signal handler.
target_link_options(tickscope_runtime PRIVATE
                    LINKER:--version-script=${exports},--no-undefined,-z,nodelete,-z,now)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(TickscopeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(tickscope.pc.in tickscope.pc @ONLY)

install(TARGETS tickscope_runtime EXPORT Tickscope LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
install(EXPORT Tickscope NAMESPACE Tickscope:: FILE TickscopeConfig.cmake
        DESTINATION lib/cmake/Tickscope)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TickscopeConfigVersion.cmake
        DESTINATION lib/cmake/Tickscope)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tickscope.pc DESTINATION lib/pkgconfig)
