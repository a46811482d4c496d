"""Running a recording again: as it was (`timeline`), or altered (`sandbox`)."""
