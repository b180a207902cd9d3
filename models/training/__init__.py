"""Fits a recipe to a cohort, and measures how well any model does on one."""
