"""How hard a table is for a quadratic model."""
