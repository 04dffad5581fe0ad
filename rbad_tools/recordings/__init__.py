"""Raw recordings: finding them among the inputs, and reading each into aligned frames."""
