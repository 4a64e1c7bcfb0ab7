# The OpenGL timer, which `--gpu` preloads into a title and all its children. It links libc alone,
# and loads the runtime once a context needs timing.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(opengl_timer MODULE ${sources} ../runtime/imports.c)
set_target_properties(opengl_timer PROPERTIES OUTPUT_NAME tickscope-opengl
                      C_VISIBILITY_PRESET hidden BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN")
target_include_directories(opengl_timer PRIVATE ${PROJECT_SOURCE_DIR}/src)
# musl lacks the fortified functions, and its loader would refuse to start a child.
target_compile_options(opengl_timer PRIVATE -U_FORTIFY_SOURCE)
target_link_options(opengl_timer PRIVATE LINKER:--no-undefined)
install(TARGETS opengl_timer LIBRARY DESTINATION lib)
