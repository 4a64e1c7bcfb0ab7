tickscope_layer(patch USES base os symbols arch plan PkgConfig::xxhash)
target_sources(patch PRIVATE ${TICKSCOPE_ARCH_DIR}/assembly/continuation_code.S
                             ${TICKSCOPE_ARCH_DIR}/assembly/gate_code.S)
