# libdebuginfod brings some thirty libraries with it, so it is loaded only when it is configured.
find_library(IBERTY_LIBRARY iberty REQUIRED)
pkg_check_modules(lzma REQUIRED QUIET IMPORTED_TARGET liblzma)
pkg_check_modules(zlib REQUIRED QUIET IMPORTED_TARGET zlib)
find_path(IBERTY_HEADERS demangle.h PATH_SUFFIXES libiberty REQUIRED)
add_library(iberty INTERFACE)
target_include_directories(iberty SYSTEM INTERFACE ${IBERTY_HEADERS})
target_link_libraries(iberty INTERFACE ${IBERTY_LIBRARY})

tickscope_layer(symbols USES base os store arch cfi iberty PkgConfig::elf PkgConfig::dw PkgConfig::lzma
                PkgConfig::zlib PkgConfig::zstd PkgConfig::xxhash Threads::Threads)
