"""Downloads that retry, resume and check what they fetched."""
