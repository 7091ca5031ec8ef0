"""What the passes are built from: copying IR, folding it on the way, and pruning it."""
