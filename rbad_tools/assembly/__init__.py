"""A build's jobs, one recording each, and the tables and summaries that they add up to."""
