"""`normpot design`: searches for an institution, simplifies it, and confirms it on fresh seeds."""
