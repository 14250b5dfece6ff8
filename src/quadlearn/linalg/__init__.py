"""Array helpers that know nothing of learning."""
