"""What a reader is told of a study's design: warnings and notes."""
