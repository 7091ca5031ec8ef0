"""The back end: from the IR of one work-item to LLVM IR for `width` of them. See `emitter`."""
