"""The Python API, which wires the parts below it. The command line and the server call this."""
