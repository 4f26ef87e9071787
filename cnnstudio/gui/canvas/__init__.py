"""The chain and its maps, in one zoomable scene."""
