"""Allelopathic Harvest. A berry ripens the sooner, the more there are of its colour.

Replanting is work for all, and players like different colours. After Köster et al. (2020).
"""
