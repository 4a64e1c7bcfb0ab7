# The outside libraries, each as a target PkgConfig::name. scripts/lib/packages.sh installs them.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(pair glib=glib-2.0 zstd=libzstd xxhash=libxxhash sqlite=sqlite3 elf=libelf dw=libdw
             debuginfod=libdebuginfod bpf=libbpf microhttpd=libmicrohttpd yajl=yajl)
    string(REPLACE "=" ";" pair ${pair})
    list(GET pair 0 name)
    list(GET pair 1 package)
    pkg_check_modules(${name} REQUIRED QUIET IMPORTED_TARGET ${package})
endforeach()

# A later GLib then does not deprecate what this version has no replacement for.
target_compile_definitions(PkgConfig::glib INTERFACE GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68)
