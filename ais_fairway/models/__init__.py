"""Models of where a ship is, a given time into its voyage."""
