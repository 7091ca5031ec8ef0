"""Private. From LLVM IR to a loadable library, for the compiler, the engine and the ICD."""
