"""The dashboard, for `panel serve app.py --address 127.0.0.1`. `bfviz serve` serves the same page."""

from bfviz.views.tab import script

script().servable()
