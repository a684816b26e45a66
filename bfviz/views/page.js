// Runs when the page is ready, and when it loses its connection. `run` is the id of its store.
const address = new URL(location)
address.searchParams.set("run", run)
history.replaceState(null, "", address)

if (cb_data.event_name === "connection_lost" && !document.getElementById("disconnected")) {
  const banner = Object.assign(document.createElement("div"), {id: "disconnected", role: "alert"})
  banner.style.cssText = `position: fixed; inset: 0 0 auto; z-index: 9999; padding: 14px; text-align: center;
    background: #9c2a20; color: white; font: 15px Roboto, sans-serif`
  const link = Object.assign(document.createElement("a"), {href: address, textContent: "Reconnect"})
  link.style.cssText = "color: inherit; font-weight: bold"
  banner.append("The connection to bfviz was lost. Your run is kept for as long as the server is up. ", link)
  document.body.append(banner)
}
