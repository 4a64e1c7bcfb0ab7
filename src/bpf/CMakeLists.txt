# Compiles the kernel programs, and wraps them in a header that the helper includes.
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

file(GLOB headers CONFIGURE_DEPENDS *.h ../protocol/kernel.h)
add_custom_command(
    OUTPUT timing.skeleton.h
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Werror -D__TARGET_ARCH_x86
            -D__x86_64__ -I${PROJECT_SOURCE_DIR}/src -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/timing.bpf.c -o timing.unlinked.o
    COMMAND ${BPFTOOL} gen object timing.o timing.unlinked.o
    COMMAND ${BPFTOOL} gen skeleton timing.o name timing > timing.skeleton.h
    DEPENDS timing.bpf.c ${headers})
add_custom_target(bpf_skeleton DEPENDS timing.skeleton.h)

add_library(bpf_programs INTERFACE)
add_dependencies(bpf_programs bpf_skeleton)
target_include_directories(bpf_programs SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bpf_programs INTERFACE PkgConfig::bpf)
