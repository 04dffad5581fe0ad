"""A data set's folder: its manifest, its tables and how they are replaced safely."""
