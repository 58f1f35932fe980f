"""Externality Mushrooms. Red pays its eater 1, green pays all a share of 2, and blue pays the
others a share of 3. Orange costs all, and kills reds.

Each seeds its own kind and those before it, and all but red take time to digest.
"""
