"""What others get of a data set: its card, its Croissant metadata, and a kit without the test answers."""
