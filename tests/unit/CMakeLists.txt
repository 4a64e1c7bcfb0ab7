# Each test_*.c is one cmocka program, which may use every layer and all of support/.
pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)
get_property(layers GLOBAL PROPERTY TICKSCOPE_LAYERS)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(unit_support STATIC ${support})
target_link_libraries(unit_support PUBLIC ${layers} PkgConfig::cmocka)
target_include_directories(unit_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)

add_custom_target(unit_tests)
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unit_support)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# gcc's unwind rules for the last two instructions of a realigned frame lose the caller's rbp, which
# misleads libgcc, the reference here, when that caller is unoptimised.
target_compile_options(test_unwinder PRIVATE -O2)

target_link_libraries(test_fuzz_targets PRIVATE fuzz_targets)
