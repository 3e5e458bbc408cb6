"""Logical forms: Prolog terms."""
