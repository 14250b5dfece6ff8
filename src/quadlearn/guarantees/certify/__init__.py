"""Which rows may see what, so that a bound's conditions hold."""
