"""Dock classifiers."""
