"""Checking and scoring submissions."""
