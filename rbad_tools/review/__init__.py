"""Looking through recordings, and marking them."""
