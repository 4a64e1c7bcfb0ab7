tickscope_layer(record USES base os store symbols builder plan patch translate PkgConfig::xxhash)
target_link_libraries(record PUBLIC pfm) # it has no pkg-config file
target_include_directories(record PRIVATE ${PROJECT_SOURCE_DIR}/include)
