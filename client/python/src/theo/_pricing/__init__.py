"""Prices, implied vols and scenarios: from arrays or a frame to requests, and back."""
