"""The steps from raw recordings to tracked clusters. Batch builds and the live aid share them."""
