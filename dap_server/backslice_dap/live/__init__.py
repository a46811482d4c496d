"""A live program's process, terminal and output."""
