"""What is drawn. `scene.py` decides how a network looks; the dashboard, the figures and the report only paint it."""
