"""Federated rounds: a client a camera, and a server that averages their weights."""
