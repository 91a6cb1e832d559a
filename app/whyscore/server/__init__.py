"""The HTTP API and the web page: a thin face over `api.service`."""
