"""Grid Trust's learners: linear Q-learners and PPO, with and without the trust brake."""
