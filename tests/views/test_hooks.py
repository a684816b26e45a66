"""If one of these fails, an upgrade has changed something private that bfviz/views/hooks.py relies on.

tests/browser/test_access.py covers the screening of requests.
"""

import asyncio
import inspect

import panel_material_ui as pmui
from bokeh.document import Document
from bokeh.server.contexts import BokehSessionContext
from bokeh.server.session import ServerSession
from panel.io import document as dispatching

from bfviz.views import hooks
from bfviz.views.base import View
from bfviz.views.store import Store


def test_the_page_still_has_the_busy_parameter_that_is_overridden():
    page = hooks.NeverBusyPage()
    page.busy = True
    assert "busy" in pmui.Page.param and page.busy is False


def test_a_session_still_counts_its_connections():
    assert isinstance(inspect.getattr_static(BokehSessionContext, "session"), property)
    assert isinstance(inspect.getattr_static(ServerSession, "connection_count"), property)


def test_changes_that_panel_queued_and_forgot_are_sent():
    async def still_queued():
        dispatching._WRITE_MSGS[document := Document()] = {}
        hooks.send_stranded(document)
        await asyncio.sleep(0)
        return document in dispatching._WRITE_MSGS

    assert not asyncio.run(still_queued())


def test_an_echo_of_the_server_s_own_change_is_not_taken_for_the_user_s():
    chosen = []

    class Slider(View):
        def build(self):
            return self.on(pmui.FloatSlider(value=0.5), chosen.append)

    view = Slider(Store())
    with view.refreshing():
        view.layout.value = 0.0
        view.layout.value = 0.3
    view.layout.value = 0.0
    assert (chosen, view.layout.value) == ([], 0.3)
    view.layout.value = 0.9
    view.layout.value = 0.0
    assert chosen == [0.9, 0.0]
