# The demo title. It uses Tickscope as any game would: it defines USE_PIX and links the runtime.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(program launcher game server)
    file(GLOB sources CONFIGURE_DEPENDS ${program}/*.c common/*.c)
    add_executable(${program} ${sources})
    target_include_directories(${program} PRIVATE .)
    target_compile_definitions(${program} PRIVATE USE_PIX)
    target_compile_options(${program} PRIVATE -O2 -g)
    target_link_libraries(${program} PRIVATE Tickscope::Runtime Threads::Threads m)
    set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/../../../lib")
    install(TARGETS ${program} DESTINATION libexec/tickscope/demo)
endforeach()
add_custom_target(demo DEPENDS launcher game server)
