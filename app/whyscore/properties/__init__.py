"""Tables of what can be computed about compounds, and the SQL conditions that read them."""
