"""Measures of songs, as plain functions: one module for each task, which opens with its conventions.

Nothing here imports torch, and the package imports none of its modules: `from mmsong.metrics import similarity`.
"""
