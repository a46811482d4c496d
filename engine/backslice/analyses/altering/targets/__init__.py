"""From source to machine: the code to redirect so that a run acts as if its source were edited.

Whatever cannot be shown to mean the same as the edit is refused.
"""
