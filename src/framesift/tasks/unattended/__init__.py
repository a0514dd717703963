"""What runs with nobody watching must remember and listen for."""
