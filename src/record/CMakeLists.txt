tickscope_layer(record USES base format store symbols PkgConfig::xxhash)
