"""The dashboard, for `panel serve app.py --address 127.0.0.1`. `bfviz serve` serves the same page."""

from bfviz.views.shell import dashboard

dashboard().servable()
