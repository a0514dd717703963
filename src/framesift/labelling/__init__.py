"""Label files in, manifests out."""
