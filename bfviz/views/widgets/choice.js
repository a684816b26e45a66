// The browser's half of choice.py.
export function render({model}) {
  const group = Object.assign(document.createElement("div"), {className: "segments", role: "group"})
  const buttons = Object.entries(model.labels).map(([key, label]) =>
    Object.assign(document.createElement("button"), {value: key, textContent: label, onclick: () => model.send_msg(key)}),
  )
  const show = () => buttons.forEach((button) => (button.ariaPressed = button.value === model.value))
  model.on("value", show)
  show()
  group.append(...buttons)
  return group
}
