"""Run the stored model over a store's samples."""
