"""Each world's rules alone: its parameters, its Lua level, its JAX twin and its facts."""
