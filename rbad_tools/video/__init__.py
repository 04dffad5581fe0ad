"""H.264 video: into MP4 without re-encoding, and exact frames out of it."""
