"""The matrix games. Players collect resources, and each kind stands for a pure strategy.

Two who meet are paid by a matrix, for the mixes that they hold. After Leibo et al. (2021).
"""
