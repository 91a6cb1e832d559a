"""Model back ends: each turns a request into a reply, or into one of three outcomes."""
