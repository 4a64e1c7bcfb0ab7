tickscope_layer(hooks USES base symbols arch)
