"""Programs with seeded faults, for the `localisation` suite."""
