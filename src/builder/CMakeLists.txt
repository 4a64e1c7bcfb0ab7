tickscope_layer(builder USES base os store symbols PkgConfig::xxhash)
