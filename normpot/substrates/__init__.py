"""Each world's parameters and prefabs, the builder, and the one door to Melting Pot."""
