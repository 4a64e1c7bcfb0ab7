# The demo title. It uses Tickscope as any game would: it defines USE_PIX and links the runtime.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(program launcher game server)
    file(GLOB sources CONFIGURE_DEPENDS ${program}/*.c common/*.c)
    add_executable(demo_${program} ${sources})
    target_include_directories(demo_${program} PRIVATE .)
    target_compile_definitions(demo_${program} PRIVATE USE_PIX)
    target_compile_options(demo_${program} PRIVATE -O2 -g)
    target_link_libraries(demo_${program} PRIVATE Tickscope::Runtime Threads::Threads m)
    set_target_properties(demo_${program} PROPERTIES OUTPUT_NAME ${program}
                          INSTALL_RPATH "$ORIGIN/../../../lib")
    install(TARGETS demo_${program} DESTINATION libexec/tickscope/demo)
endforeach()
foreach(shader sparks.comp points.vert points.frag)
    string(REPLACE . _ name ${shader})
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/game/shaders/${shader})
    add_custom_command(OUTPUT ${name}.h DEPENDS ${source}
                       COMMAND glslangValidator --quiet -V --vn ${name} -o ${name}.h ${source})
    target_sources(demo_game PRIVATE ${name}.h)
endforeach()
target_include_directories(demo_game SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(demo DEPENDS demo_launcher demo_game demo_server)

# The walk through has its reader compile this one; here it only gets the warnings and the lint.
add_library(demo_hitch OBJECT hitch/hitch.c)
target_compile_definitions(demo_hitch PRIVATE USE_PIX)
target_link_libraries(demo_hitch PRIVATE Tickscope::Runtime)

# It needs nothing of Tickscope's, as any program that is traced.
add_executable(demo_layout layout/main.c)
target_compile_options(demo_layout PRIVATE -O2 -g)
set_target_properties(demo_layout PROPERTIES OUTPUT_NAME layout)
install(TARGETS demo_layout DESTINATION libexec/tickscope/demo)
