# The fuzz targets, which a unit test runs too; and for scripts/fuzz, their libFuzzer program.
get_property(layers GLOBAL PROPERTY TICKSCOPE_LAYERS)
list(REMOVE_ITEM layers server)

file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets STATIC target.c questions.c windows_seed.c ${targets})
tickscope_list_files(fuzz_targets targets targets)
target_link_libraries(fuzz_targets PUBLIC ${layers})
target_include_directories(fuzz_targets PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(fuzz_targets PRIVATE FIXTURE_FOLDER="${PROJECT_SOURCE_DIR}/tests/compat")

add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer.c)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
