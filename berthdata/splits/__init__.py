"""Train, validation and test subsets that share no group."""
