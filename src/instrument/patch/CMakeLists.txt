tickscope_layer(patch USES base os symbols arch plan PkgConfig::xxhash)
target_sources(patch PRIVATE continuation_code.S gate_code.S)
