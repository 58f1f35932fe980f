"""Gift Refinements. A token pays 1 when it is consumed. Given away, it becomes five finer ones.

A token can be refined twice, so two who trust each other make 25 of it. From Melting Pot 2.0.
"""
