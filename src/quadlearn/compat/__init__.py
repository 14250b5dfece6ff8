"""Released names and file formats that the term model has outgrown, kept as views and migrations.

Nothing else imports this package, apart from the line that attaches each of them.
"""
