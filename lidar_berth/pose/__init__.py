"""The hull's pose through a berthing. No hull form is assumed: the ship's shape is learned from its own scans.

Ship coordinates are u along the first straight face that was found, w away from the sensor, and z up. A pose is the
x, y and direction of their origin in the berth frame, and the roll.
"""
