"""Issue certificates, keeping the rows that certify a model apart from those that fit it."""
