tickscope_layer(trace USES base store symbols arch patch)
