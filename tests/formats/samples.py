"""Where the samples of released formats are, and the program that they were made from."""

from pathlib import Path

from tests.support import Program

SAMPLES = Path(__file__).parent
HOME = Path("/tmp/kitchen")
"""The samples were made in this folder, and name it."""
KITCHEN = Program(HOME / "kitchen", SAMPLES / "kitchen.c")
