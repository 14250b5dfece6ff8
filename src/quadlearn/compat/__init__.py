"""Released names and file formats that the term model has outgrown, kept as views and migrations.

Other packages import it only to attach a view to a class, or to register it with the model file.
"""
