"""The intermediate representation. Start with `nodes`, then `opcodes`."""
