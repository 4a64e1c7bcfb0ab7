# The manual page, shell completion and the manual; and the Debian package of the whole install.

add_custom_command(
    OUTPUT tickscope.1
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/manual-page.sh $<TARGET_FILE:tickscope> > tickscope.1
    DEPENDS tickscope manual-page.sh
    COMMENT "Writing the manual page")
add_custom_target(manual_page ALL DEPENDS tickscope.1)

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tickscope.1 DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME tickscope)
install(FILES completion.zsh DESTINATION share/zsh/vendor-completions RENAME _tickscope)
install(FILES ../LICENSE DESTINATION share/doc/tickscope RENAME copyright)
install(FILES ../LICENSE ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../SECURITY.md
        DESTINATION share/doc/tickscope)
install(DIRECTORY ../examples/hitch DESTINATION share/doc/tickscope/examples)
install(FILES ../examples/README.md DESTINATION share/doc/tickscope/examples)
install(DIRECTORY ../docs DESTINATION share/doc/tickscope)

# Only tarball.py installs this.
add_library(old_glibc MODULE old_glibc.c)
set_target_properties(old_glibc PROPERTIES OUTPUT_NAME tickscope-old-glibc
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(old_glibc PRIVATE LINKER:--no-as-needed,-l:libdl.so.2,-z,now)

# Nothing is stripped: the demo needs its symbols, and so does a profile of Tickscope itself.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tickscope)
set(CPACK_PACKAGE_CONTACT "The Tickscope authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Timing, function summary, callgraph and instruction trace captures of unmodified,
optimised programs, across processes and on the GPU, shown in a browser or a terminal.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1, sudo, xdg-utils")
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
