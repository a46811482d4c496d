"""Finds null dereferences in C source, by mixing qualifier inference with symbolic execution.

After Khoo, Chang and Foster, "Mixing Type Checking and Symbolic Execution". `analysis.py` has the
steps in order.
"""
