"""What the browser workbench asks of the server. Its pages are in `static/`."""
