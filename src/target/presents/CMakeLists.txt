# Reports a title's presents, where there is no BPF.
tickscope_agent(presents)
