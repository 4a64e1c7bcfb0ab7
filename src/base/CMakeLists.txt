tickscope_layer(base USES PkgConfig::glib)
