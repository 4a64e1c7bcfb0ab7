# The Vulkan layer, which runs inside titles: it uses libc, the runtime and Vulkan's headers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
find_package(Python3 REQUIRED QUIET COMPONENTS Interpreter)
find_file(VULKAN_REGISTRY vk.xml PATH_SUFFIXES share/vulkan/registry REQUIRED)
add_custom_command(OUTPUT registry.h DEPENDS list_commands.py ${VULKAN_REGISTRY}
                   COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/list_commands.py
                           ${VULKAN_REGISTRY} registry.h)
add_library(vulkan_layer MODULE ${sources} registry.h ${TICKSCOPE_ARCH_DIR}/assembly/vulkan_stubs.S)
set_target_properties(vulkan_layer PROPERTIES OUTPUT_NAME VkLayer_tickscope
                      C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN")
target_include_directories(vulkan_layer PRIVATE ${PROJECT_SOURCE_DIR}/src
                           ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vulkan_layer PRIVATE Tickscope::Runtime target_common)
# nodelete: the runtime, and the layer's own thread, outlive an instance.
target_link_options(vulkan_layer PRIVATE LINKER:--no-undefined,-z,nodelete)
# A tail call of the driver would leave no frame in the section of the layer's own work.
set(own_work ${CMAKE_CURRENT_SOURCE_DIR}/own_work.ld)
set_source_files_properties(batch_timers.c collector.c family.c recording.c
                            PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)
target_link_options(vulkan_layer PRIVATE LINKER:-T,${own_work})
set_target_properties(vulkan_layer PROPERTIES LINK_DEPENDS ${own_work})
install(TARGETS vulkan_layer LIBRARY DESTINATION lib)

configure_file(tickscope.json ${PROJECT_BINARY_DIR}/share/tickscope/vulkan/tickscope.json COPYONLY)
install(FILES tickscope.json DESTINATION share/tickscope/vulkan)
