"""From sound to speech: who speaks when, and where the stresses fall."""
