// The browser's half of `BrowserTab` in tab.py.
function announceLoss() {
  if (document.getElementById("disconnected")) return
  const banner = Object.assign(document.createElement("div"), {id: "disconnected", role: "alert"})
  banner.style.cssText = `position: fixed; inset: 0 0 auto; z-index: 9999; padding: 14px; text-align: center;
    background: #9c2a20; color: white; font: 15px Roboto, sans-serif`
  const link = Object.assign(document.createElement("a"), {href: location.href, textContent: "Reconnect"})
  link.style.cssText = "color: inherit; font-weight: bold"
  banner.append("The connection to bfviz was lost. If it has stopped, start it again: this address finds a long run. ", link)
  document.body.append(banner)
}

export function render({model, view}) {
  const opened = model.run

  function follow() {
    const address = new URL(location)
    address.searchParams.set("run", model.run)
    if (model.run !== opened) return location.replace(address)
    if (model.settled) history.replaceState(null, "", address)
    document.body.inert = !model.settled
    document.body.style.opacity = document.body.inert ? 0.6 : ""
  }

  model.on(["run", "settled"], follow)
  follow()
  view.model.document.on_event("connection_lost", () => {
    document.body.inert = false
    announceLoss()
  })
  document.onvisibilitychange = () => (model.hidden = document.hidden)
  model.hidden = document.hidden
}
