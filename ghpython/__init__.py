"""The Grasshopper components and their builder."""
