"""normpot's worlds and policies behind other libraries' interfaces."""
