"""The GAM classifier and regressor, and the fit that they share."""
