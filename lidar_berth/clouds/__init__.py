"""Point cloud files, and the frames and times in them."""
