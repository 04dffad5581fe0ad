"""Simulated scenes, and the radars and the camera that record them."""
