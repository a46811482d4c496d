"""The language server: findings as diagnostics, lenses, hovers and hints."""
