tickscope_layer(os USES base)
