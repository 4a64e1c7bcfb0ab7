tickscope_layer(patch USES base symbols)
