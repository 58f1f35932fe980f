"""Territory. A resource pays whoever last painted it, and two zaps destroy it for good.

Two zaps also remove a player for good, and free what it held. After Leibo et al. (2021).
"""
