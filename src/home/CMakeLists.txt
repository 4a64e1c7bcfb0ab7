tickscope_layer(home USES record analysis)
