pkg_check_modules(protobuf REQUIRED QUIET IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(zlib REQUIRED QUIET IMPORTED_TARGET zlib)
find_program(PROTOC_C protoc-c REQUIRED)

tickscope_layer(convert USES builder analysis sql PkgConfig::xxhash PkgConfig::protobuf PkgConfig::zlib
                PkgConfig::zstd)
add_custom_command(OUTPUT pprof.pb-c.c pprof.pb-c.h DEPENDS pprof.proto
                   COMMAND ${PROTOC_C} --c_out=. -I${CMAKE_CURRENT_SOURCE_DIR} pprof.proto)
target_sources(convert PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pprof.pb-c.c)
target_include_directories(convert SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
