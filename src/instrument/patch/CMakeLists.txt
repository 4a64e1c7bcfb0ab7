tickscope_layer(patch USES base os symbols arch plan PkgConfig::xxhash)
target_sources(patch PRIVATE ${TICKSCOPE_ARCH_DIR}/continuation_code.S
                             ${TICKSCOPE_ARCH_DIR}/gate_code.S)
