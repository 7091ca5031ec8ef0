"""What the tests stand on: a binding of the C ABI, ready-made objects, and tables of facts."""
