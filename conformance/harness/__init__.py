"""What the tests stand on: a binding of the C ABI, and a process that may crash for them."""
