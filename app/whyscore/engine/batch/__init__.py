"""Calls through a provider's Batch API."""
