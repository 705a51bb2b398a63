"""The studio: one local page on which to see, hear and rework a song.

The server keeps nothing. The browser stores the songs, and sends one with each request.
"""
