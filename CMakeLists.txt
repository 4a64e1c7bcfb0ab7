cmake_minimum_required(VERSION 3.20)
project(Tickscope VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "A timing profiler for games, engines and servers on Linux")

# Toolchain files spell a processor in several ways, or leave it out.
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" TICKSCOPE_ARCH)
if(NOT TICKSCOPE_ARCH)
    set(TICKSCOPE_ARCH ${CMAKE_HOST_SYSTEM_PROCESSOR})
endif()
string(REGEX REPLACE "^(amd64|x64|x86-64)$" x86_64 TICKSCOPE_ARCH ${TICKSCOPE_ARCH})
set(TICKSCOPE_ARCH_DIR ${PROJECT_SOURCE_DIR}/src/arch/${TICKSCOPE_ARCH})
if(NOT IS_DIRECTORY ${TICKSCOPE_ARCH_DIR})
    message(FATAL_ERROR "Tickscope does not support the processor ${TICKSCOPE_ARCH}")
endif()

# A title that builds Tickscope as a part of itself wants only the library that it links to.
if(NOT PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    add_subdirectory(src/target/runtime)
    add_subdirectory(src/target/tracy)
    return()
endif()
enable_language(CXX)

option(TICKSCOPE_TESTS "Build the unit tests" OFF)
option(TICKSCOPE_BENCH "Build the benchmarks' programs" OFF)
option(TICKSCOPE_SANITIZE "Build the tool with ASan and UBSan" OFF)

include(cmake/Conventions.cmake)
include(cmake/Libraries.cmake)

# Lowest layer first. A folder can name only the targets above it in this list.
foreach(folder
        src/base src/os src/store src/arch src/cfi
        src/target/common src/target/runtime src/target/probe src/target/allocations
        src/target/presents
        src/target/locks src/target/jvm src/target/node src/target/wine
        src/target/tracy src/target/collector
        src/target/tracer src/target/vulkan src/target/opengl src/kernel/bpf src/kernel/helper
        src/symbols src/builder src/instrument/plan src/instrument/patch src/instrument/translate
        src/record src/analysis src/sql web src/convert src/server src/cli examples packaging)
    add_subdirectory(${folder})
endforeach()

if(TICKSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests/fuzz)
    add_subdirectory(tests/unit)
endif()
if(TICKSCOPE_BENCH)
    add_subdirectory(bench)
endif()
