"""Co-op Mining. Iron pays one miner 1. Gold pays 8 each to two who mine it within three frames.

Iron is safe, and gold takes a partner who is there in time. From Melting Pot 2.0.
"""
