// The browser's half of choice.py.
export function render({model}) {
  const group = Object.assign(document.createElement("div"), {className: model.look, role: "group", ariaLabel: model.title})
  const buttons = Object.entries(model.labels).map(([key, label]) =>
    Object.assign(document.createElement("button"), {value: key, textContent: label, onclick: () => model.send_msg(key)}),
  )
  function show() {
    for (const button of buttons) {
      if (model.value) button.ariaPressed = button.value === model.value
      button.ariaDisabled = model.idle.includes(button.value)
    }
  }
  model.on(["value", "idle"], show)
  show()
  group.append(...buttons)
  return group
}
