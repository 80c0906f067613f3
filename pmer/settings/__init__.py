"""Typed settings and the configs that change them."""
