"""Fitting a dataset's config to the camera that took some frames."""
