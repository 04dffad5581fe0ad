"""`berthdata view`: a page on loopback to look through a data set, and to label it."""
