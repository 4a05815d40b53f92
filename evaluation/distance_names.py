"""The names of the distances, apart from their mathematics so that forms can list them without importing numpy."""

DISTANCES = ("kl", "js", "hellinger", "cosine", "euclidean")
DISTRIBUTION_DISTANCES = ("kl", "js", "hellinger")
