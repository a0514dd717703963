"""The file formats of labelling tools and trainers, in and out."""
