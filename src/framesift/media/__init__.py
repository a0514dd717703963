"""Video in, frames and stills out."""
