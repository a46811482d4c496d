"""What addresses and bytes mean. gdb only looks; the engine moves."""
