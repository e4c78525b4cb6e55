"""Set models, which summarise a set of feature vectors."""
