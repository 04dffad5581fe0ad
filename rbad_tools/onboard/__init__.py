"""The onboard aid: radars on serial ports, or a replayed recording, to tracks once a second."""
