tickscope_layer(sql USES analysis PkgConfig::sqlite PkgConfig::xxhash)
