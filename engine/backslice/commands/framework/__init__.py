"""How commands are declared, and what is derived from a declaration: parsing, help and schemas."""
