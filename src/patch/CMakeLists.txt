tickscope_layer(patch USES base symbols arch hooks PkgConfig::xxhash)
target_sources(patch PRIVATE continuation_code.S gate_code.S)
