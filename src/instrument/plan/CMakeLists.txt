tickscope_layer(plan USES base os symbols arch)
