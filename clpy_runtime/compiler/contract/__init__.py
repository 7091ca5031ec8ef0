"""What the compiler and the runtime agree on. Nothing here imports a stage of the compiler."""
