tickscope_layer(translate USES base store symbols arch patch)
