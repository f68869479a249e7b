"""Write, learn, run and explain rules."""
