"""Write rounds for labelling tools, and training sets for trainers."""
