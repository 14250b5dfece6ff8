"""Certificates and diagnoses, for estimators and rows."""
