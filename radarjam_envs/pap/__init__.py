"""The principal-agent game of the adaptive ECCM paper."""
