"""Conditions that rules assume: their words, their values on items, and the mapping of rules."""
