# Compiles the kernel programs, and wraps them in a header that the helper includes.
find_program(BPF_CLANG clang REQUIRED)
# Ubuntu's bpftool is a wrapper, which runs only if the running kernel's own tools are installed.
file(GLOB kernel_tool_folders /usr/lib/linux-tools/* /usr/lib/linux-tools-*)
find_program(BPFTOOL bpftool HINTS ${kernel_tool_folders} PATHS /usr/sbin REQUIRED)

file(GLOB headers CONFIGURE_DEPENDS *.h ../../protocol/kernel*.h ../../protocol/presents.h
     ../../protocol/go*.h ${TICKSCOPE_ARCH_DIR}/*.h)
foreach(name timing file_io)
    add_custom_command(
        OUTPUT ${name}.skeleton.h
        COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Wextra ${TICKSCOPE_WERROR}
                -D__${TICKSCOPE_ARCH}__ -I${PROJECT_SOURCE_DIR}/src
                -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${name}.unlinked.o
        COMMAND ${BPFTOOL} gen object ${name}.o ${name}.unlinked.o
        COMMAND ${BPFTOOL} gen skeleton ${name}.o name ${name} > ${name}.skeleton.h
        DEPENDS ${name}.bpf.c ${headers})
endforeach()
add_custom_target(bpf_skeleton DEPENDS timing.skeleton.h file_io.skeleton.h)

add_library(bpf_programs INTERFACE)
add_dependencies(bpf_programs bpf_skeleton)
target_include_directories(bpf_programs SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bpf_programs INTERFACE PkgConfig::bpf)
