"""From results to words, figures and pages."""
