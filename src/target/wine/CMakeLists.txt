# WinPixEventRuntime.dll, as a builtin of Wine: a Windows library and its Linux half, in the folders
# in which WINEDLLPATH expects them.
find_program(WINDOWS_CLANG clang REQUIRED)
find_program(WINDOWS_LINKER lld-link)
if(NOT WINDOWS_LINKER)
    message(WARNING "Windows titles will have no PIX events: WinPixEventRuntime.dll is left out, "
                    "since lld-link was not found; install lld")
    return()
endif()
set(folder lib/tickscope/wine)

add_library(wine_unix_library MODULE unix_library.c)
set_target_properties(wine_unix_library PROPERTIES OUTPUT_NAME winpixeventruntime PREFIX ""
                      C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/../../.."
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}/${TICKSCOPE_ARCH}-unix)
target_include_directories(wine_unix_library PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(wine_unix_library PRIVATE Tickscope::Runtime)
target_link_options(wine_unix_library PRIVATE LINKER:--no-undefined,-z,nodelete,-z,now)
install(TARGETS wine_unix_library LIBRARY DESTINATION ${folder}/${TICKSCOPE_ARCH}-unix)

set(windows_folder ${folder}/${TICKSCOPE_ARCH}-windows)
set(dll ${PROJECT_BINARY_DIR}/${windows_folder}/winpixeventruntime.dll)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${windows_folder})
# Wine knows a builtin by 32 bytes in the place of the DOS stub.
file(CONFIGURE OUTPUT signature CONTENT "Wine builtin DLL")
add_custom_command(
    OUTPUT ${dll}
    COMMAND ${WINDOWS_CLANG} --target=${TICKSCOPE_ARCH}-pc-windows-msvc -ffreestanding -O2 -gdwarf
            -funwind-tables -Wall -Wextra ${TICKSCOPE_WERROR} -I${PROJECT_SOURCE_DIR}/src
            -c ${here}/windows_library.c -o windows_library.obj
    COMMAND ${WINDOWS_LINKER} /machine:x64 /def:${here}/kernel32.def /out:kernel32.lib
    COMMAND ${WINDOWS_LINKER} /dll /nodefaultlib /entry:start_library /debug:dwarf /ignore:longsections
            /brepro /implib:own.lib /out:${dll} windows_library.obj kernel32.lib
    COMMAND dd if=signature of=${dll} bs=32 seek=2 conv=notrunc,sync status=none
    DEPENDS windows_library.c unix_calls.h kernel32.def ../../protocol/pix_events.h)
add_custom_target(wine_windows_library ALL DEPENDS ${dll})
install(FILES ${dll} DESTINATION ${windows_folder})

# WINEDLLPATH is "wine-entry/..". Wine's loader follows the link, and so comes to the folder above.
# wineboot, which copies each builtin into the prefix, shortens that path as text, and finds none.
file(CREATE_LINK wine/${TICKSCOPE_ARCH}-unix ${PROJECT_BINARY_DIR}/${folder}-entry SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/${folder}-entry DESTINATION lib/tickscope)
