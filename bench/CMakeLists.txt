# Each C file here is a program that uses the tool's own layers. Those in programs/ stand for
# titles, and the suites compile them against the installed product.
get_property(layers GLOBAL PROPERTY TICKSCOPE_LAYERS)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${layers})
endforeach()
