"""What users mark in `berthdata view`: tracks as dock or not, and the starts of stages."""
