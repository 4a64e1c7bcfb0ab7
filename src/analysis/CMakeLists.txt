tickscope_layer(analysis USES base store format arch hooks PkgConfig::yajl)
target_link_libraries(analysis PUBLIC m)
tickscope_list_files(analysis views)
