"""Turns C files into the form of `ir.py`. Nothing outside this package knows of libclang."""
