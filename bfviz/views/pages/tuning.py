"""The Tune page: the three priors, the scale set from a statement, and what it implies for these data."""

import numpy as np
import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.data import Prepared
from bfviz.errors import InputError
from bfviz.plots import palette
from bfviz.settings import PRIOR_NAMES
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.curves import Curves, Line
from bfviz.views.widgets.field import typed_number
from bfviz.views.widgets.table import Table

_STATEMENTS = {
    "Small effects are unlikely": "probability",
    "The most likely effect": "mode",
    "A target false-positive rate": "rate",
}
_READINGS = {
    "probability": "Real effects under this size have only this probability.",
    "mode": "The prior peaks at this effect. It suits MoM and iMoM: the local prior always peaks at 0.",
    "rate": "This share of unrelated pairs gets a Bayes factor above 1.",
}
_OWN_PRIOR = "<b>This model has its own prior.</b><span>Set it under More options, or choose another model.</span>"


class TunePage(View):
    watches = ("settings", "scale", "data", "result", "dark", "warm")
    period = 2.0
    min_height = 590

    def build(self) -> Viewable:
        self._data: object = None
        self._n = 0  # the sample size that tests use
        self._densities = Curves("Standardised effect (about a correlation, when small)", _OWN_PRIOR, y_axis=False)
        self._power = Curves("Power: the chance that a pair with this true effect gets an edge", "")
        self._legend, self._reading = (
            parts.text(kind="muted single", height=18),
            parts.text(kind="muted", min_height=34),
        )
        self._answer, self._headline, self._caveat = parts.text(), parts.text(), parts.text(kind="muted")
        self._statement = self.on(parts.field(pmui.Select, "Statement", options=_STATEMENTS), self.redraw)
        self._effect = parts.field(pmui.TextInput, "Effect size", value="0.2")
        self._probability = parts.field(pmui.TextInput, "Probability, %", value="5")
        self._rate = parts.field(pmui.TextInput, "False positives, %", value="1")
        self._apply = parts.button("Use this scale", self.safely(self._use), variant="contained")
        for field in (self._effect, self._probability, self._rate):
            self.on(field, self.redraw, "value_input")
        self._df = self.on(parts.field(pmui.Select, "", width=166, sx=parts.SLIM), self.redraw)
        self._table = Table({"Z needed": 1})
        statement = parts.card(
            "Set the scale by a statement",
            parts.column(
                self._statement,
                parts.row(self._effect, self._probability, self._rate),
                margin=(8, 0, 0, 0),
                styles={"gap": "14px"},
            ),
            self._reading,
            self._answer,
            parts.row(self._apply, margin=(4, 0)),
        )
        densities = parts.card("The three priors", self._densities.layout, self._legend, grow=1.7)
        figures = parts.column(self._headline, self._table, self._caveat, sizing_mode="stretch_both", grow=1.45)
        both = parts.row(figures, self._power.layout, sizing_mode="stretch_both")
        self._implied = parts.card("What it implies for these data", both, tools=[self._df])
        top = parts.row(densities, statement, sizing_mode="stretch_both")
        return parts.column(
            parts.column(top, sizing_mode="stretch_both", grow=1.15), self._implied, sizing_mode="stretch_both"
        )

    def _stated(self) -> float:
        from bfviz.tuning import implications

        prior, kind = self.store.settings.prior, self._statement.value
        if kind == "mode":
            return implications.scale_from_mode(prior, _typed(self._effect))
        if kind == "probability":
            return implications.scale_from_probability(prior, _typed(self._effect), _percent(self._probability))
        return implications.scale_from_false_positives(prior, _percent(self._rate), self._n, self._df.value)

    def _use(self) -> None:
        self.store.configure(scale=float(f"{self._stated():.3g}"))

    def refresh(self, changed: set[str]) -> None:
        store = self.store
        own = not store.settings.model_spec.takes_prior
        self._implied.visible = not own
        if own or not (store.warm and store.data):
            self._densities.show([])
            self._legend.object, self._answer.object, self._apply.disabled = "", "", True
            return
        from bfviz.tuning import implications

        model = store.settings.model_spec.shown_first(store.settings)
        data = store.result.data if store.result else model.data_for(store.data, store.settings)
        if self._data is not data:
            self._data, (self._n, usual) = data, implications.usual_test(data)
            self._df.param.update(
                options={f"Tests with d = {d}": d for d in sorted({1, 2, 4, 9, 16, usual})}, value=usual
            )
        theme, scales = palette.theme(store.dark), implications.matched_scales(store.settings.prior, store.scale)
        if changed != {"result"}:
            # The axis moves in steps, so that the curves are seen to widen and narrow with the scale.
            reach = 3 * 2.0 ** np.ceil(np.log2(scales["local"] / 2) / 2 - 1e-9)
            curves = implications.prior_densities(scales, reach)
            self._densities.show([Line(*curve, theme.priors[prior]) for prior, curve in curves.items()], ylim=(0, None))
            keys = [parts.swatch(theme.priors[prior], f"{PRIOR_NAMES[prior]} {s:.3g}") for prior, s in scales.items()]
            self._legend.object = "".join(keys) + "Move the scale in the sidebar: the other two keep in step."
            self._show_statement()
        self._show_implications(data, scales, theme)

    def _show_statement(self) -> None:
        kind = self._statement.value
        self._effect.visible, self._probability.visible = kind != "rate", kind == "probability"
        self._rate.visible, self._reading.object = kind == "rate", _READINGS[kind]
        try:
            prior = PRIOR_NAMES[self.store.settings.prior]
            self._answer.object = parts.figures({f"{prior} prior's scale": f"{self._stated():.3g}"})
            self._apply.disabled = False
        except InputError as error:
            self._answer.object, self._apply.disabled = f'<span class="warn">{parts.escape(error)}</span>', True

    def _show_implications(self, data: Prepared, scales: dict[str, float], theme: palette.Theme) -> None:
        from bfviz.tuning import implications

        store, df = self.store, self._df.value
        n, p, settings, result = self._n, data.p, store.settings, store.result
        found = len(result.found()) if result else 0
        bar = (
            max(-result.log_prior_odds, 0)
            if result
            else implications.log_odds_against(settings, p, 0, data.edge_weight)
        )
        rows = {prior: implications.implications(prior, s, n, df, bar) for prior, s in scales.items()}
        effects = np.linspace(0, 2.2 * max(each.effect for each in rows.values()) or 1, 80)
        power = {prior: implications.power(each.z, n, df, effects) for prior, each in rows.items()}
        self._power.show([Line(effects, y, theme.priors[prior]) for prior, y in power.items()], ylim=(0, 1.02))
        table = []
        for prior, each in rows.items():
            by_chance = implications.implications(prior, scales[prior], n, df).false_positive_rate
            power_at = f"{float(implications.power(each.z, n, df, 0.2)):.0%}"
            table.append((PRIOR_NAMES[prior], _odds(by_chance), _odds(each.false_positive_rate), power_at, each.z))
        titles = ["Prior", "False BF above 1", "False edges", "Power at 0.2", "Z needed"]
        self._table.show(pd.DataFrame(table, columns=titles), [list(rows).index(settings.prior)])
        mine = rows[settings.prior]
        false = mine.false_positive_rate * (p * (p - 1) / 2 - found)
        self._headline.object = parts.figures(
            {
                "Bayes factor that a new edge needs": f"{np.exp(bar):,.0f}",
                "smallest effect that reaches it": f"{mine.effect:.2f}",
                "false edges to expect in all": f"{false:,.1f}"
                if false >= 1
                else f"{false:.2g}"
                if false >= 0.001
                else "under 0.001",
            }
        )
        self._caveat.object = (
            f"For a pair tested alone, with n = {n:,}, {p:,} variables and {found:,} edges found so far. "
            "Rates are over unrelated pairs, by the chi-square approximation, which is rough for thin tables."
        )


def _typed(field: pmui.TextInput) -> float:
    value = typed_number(str(field.value_input).replace("%", ""))
    if value is None or isinstance(value, str):
        raise InputError(f"{field.label.removesuffix(', %')} must be a number.")
    return value


def _percent(field: pmui.TextInput) -> float:
    if not 0 < (value := _typed(field)) < 100:
        raise InputError(f"{field.label.removesuffix(', %')} must be between 0 and 100%.")
    return value / 100


def _odds(rate: float) -> str:
    return f"1 in {float(f'{1 / rate:.2g}'):,.0f}" if rate > 1e-9 else "under 1 in 10⁹"
