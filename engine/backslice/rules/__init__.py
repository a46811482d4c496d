"""The rule language: parses, checks and compiles rule files. It knows nothing of recordings."""

from backslice.rules.model import RuleError, RuleSet
from backslice.rules.sets import find_errors, load_rules

__all__ = ["RuleError", "RuleSet", "find_errors", "load_rules"]
