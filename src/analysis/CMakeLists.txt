tickscope_layer(analysis USES base PkgConfig::yajl)
target_link_libraries(analysis PUBLIC m $<TARGET_NAME_IF_EXISTS:format> $<TARGET_NAME_IF_EXISTS:store>)
tickscope_list_files(analysis views)
