"""The feature store, on a disk or on S3."""
