# Bundles the viewer into ${WEB_BUNDLE}, from where src/server and src/convert embed it.

find_program(NPM npm REQUIRED)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle)
set(files)
foreach(name index.html viewer.js viewer.css standalone.js standalone.css icon.svg licenses.txt)
    list(APPEND files ${bundle}/${name})
endforeach()

# npm keeps packages beside package.json, so the sources are mirrored into the build folder, and
# the source tree may be read-only.
set(mirror ${CMAKE_CURRENT_BINARY_DIR}/mirror)
foreach(name package.json package-lock.json .npmrc tsconfig.json tools/bundle.js)
    configure_file(${name} ${mirror}/${name} COPYONLY)
endforeach()

add_custom_command(
    OUTPUT ${mirror}/installed
    COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --loglevel=error
    COMMAND ${CMAKE_COMMAND} -E touch installed
    DEPENDS ${mirror}/package-lock.json
    WORKING_DIRECTORY ${mirror}
    COMMENT "Installing the viewer's packages")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
    OUTPUT ${files}
    COMMAND ${CMAKE_COMMAND} -E rm -rf src
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
    COMMAND ${NPM} run --silent build -- ${bundle}
    DEPENDS ${sources} ${mirror}/installed ${mirror}/tools/bundle.js ${mirror}/tsconfig.json
    WORKING_DIRECTORY ${mirror}
    COMMENT "Bundling the viewer")
add_custom_target(web ALL DEPENDS ${files})

set(WEB_BUNDLE ${bundle} PARENT_SCOPE)
set(WEB_BUNDLE_FILES ${files} PARENT_SCOPE)
