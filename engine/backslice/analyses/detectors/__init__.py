"""Runs rules over a recording, and explains their hits."""
