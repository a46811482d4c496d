"""What code says without a run: ELF, line tables, flow graphs and parsed source."""
