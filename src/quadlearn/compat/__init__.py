"""Released names and file formats that are now views of a `TermModel`, or migrations to one."""
