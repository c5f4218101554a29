"""The code that Dirt uses too: atomic writes, and what both HTTP servers and clients need.

It is here because Atlas may not import Dirt. It uses only the standard library, so Dirt starts no slower.
"""
