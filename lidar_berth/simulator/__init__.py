"""Simulated berthings, and the sensor that watches them. Nothing here is shared with the pose estimator."""
