"""Linux with glibc."""
