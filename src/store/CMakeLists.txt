tickscope_layer(store USES base PkgConfig::zstd PkgConfig::xxhash)
