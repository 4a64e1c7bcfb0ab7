tickscope_layer(cfi USES arch)
