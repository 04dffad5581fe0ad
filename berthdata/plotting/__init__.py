"""Figures: the command, what sources draw with, and those of trained runs."""
