tickscope_layer(server USES record analysis sql convert PkgConfig::microhttpd PkgConfig::sqlite Threads::Threads)

add_dependencies(server web)
set_source_files_properties(assets.c PROPERTIES
    COMPILE_DEFINITIONS WEB_BUNDLE="${WEB_BUNDLE}"
    OBJECT_DEPENDS "${WEB_BUNDLE_FILES}")
