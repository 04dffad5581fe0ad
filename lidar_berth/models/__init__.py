"""Forecasters of a berthing."""
