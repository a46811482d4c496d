"""Shows what the analyses return: as text, as JSON, as files, and as findings for editors."""
