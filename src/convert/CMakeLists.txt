pkg_check_modules(protobuf REQUIRED QUIET IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(zlib REQUIRED QUIET IMPORTED_TARGET zlib)
find_program(PROTOC_C protoc-c REQUIRED)

tickscope_layer(convert USES builder analysis sql PkgConfig::xxhash PkgConfig::protobuf PkgConfig::zlib
                PkgConfig::zstd)
foreach(name perfetto pprof)
    add_custom_command(OUTPUT ${name}.pb-c.c ${name}.pb-c.h DEPENDS ${name}.proto
                       COMMAND ${PROTOC_C} --c_out=. -I${CMAKE_CURRENT_SOURCE_DIR} ${name}.proto)
    target_sources(convert PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb-c.c)
endforeach()
target_include_directories(convert SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_dependencies(convert web)
set_source_files_properties(html/page.c PROPERTIES
    COMPILE_DEFINITIONS WEB_BUNDLE="${WEB_BUNDLE}"
    OBJECT_DEPENDS "${WEB_BUNDLE_FILES}")
