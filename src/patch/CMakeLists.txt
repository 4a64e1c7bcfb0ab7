tickscope_layer(patch USES base symbols arch hooks PkgConfig::xxhash)
target_sources(patch PRIVATE gate_code.S)
