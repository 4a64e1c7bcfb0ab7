tickscope_layer(analysis USES base os store arch plan PkgConfig::yajl)
target_link_libraries(analysis PUBLIC m)
tickscope_list_files(analysis views */views)
# A capture may hold any numbers, and a sum of absurd ones must be no worse than absurd.
target_compile_options(analysis PUBLIC -fwrapv)
# Most parameters have no limits, and leave those fields out.
target_compile_options(analysis PUBLIC -Wno-missing-field-initializers)
