"""Training a source's whole zoo, beside its paper's figures."""
