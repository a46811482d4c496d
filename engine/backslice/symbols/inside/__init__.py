"""The code that runs inside gdb, in gdb's own Python (3.8 or later), as the package `backslice`.

It imports only gdb, the standard library and, by relative imports, itself. Each query takes and
returns plain JSON, so that a whole question costs one round trip.
"""
