"""Large kernels, in which any statement may stand inside any other. They try control flow."""
