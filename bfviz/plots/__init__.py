"""Bokeh plots that need no server, for the dashboard and the report alike."""
