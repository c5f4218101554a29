"""Dose-response analysis of cell viability plates."""
