"""From a symptom to its likely causes: gathers evidence, ranks lines, and tests them."""
