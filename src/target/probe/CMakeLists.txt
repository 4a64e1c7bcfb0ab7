# Times hooked calls inside a title.
tickscope_agent(probe)
target_compile_options(tickscope_probe PRIVATE $<$<COMPILE_LANGUAGE:C>:-fcf-protection=none>)
