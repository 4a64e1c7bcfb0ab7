tickscope_layer(record USES base format store symbols hooks patch trace PkgConfig::xxhash)
