"""What several node kinds share."""
