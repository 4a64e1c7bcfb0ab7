tickscope_layer(format USES base store)
