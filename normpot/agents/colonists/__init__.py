"""Mars Colony's minds: beliefs, desires and plans, and Q-learning over individuals."""
