// The browser's half of upload.py. Each message waits for the server's answer, which can call the upload off.
const CHUNK_BYTES = 2 ** 21

export function render({model}) {
  const button = Object.assign(document.createElement("label"), {className: "upload"})
  const input = Object.assign(document.createElement("input"), {type: "file", multiple: model.multiple, title: ""})
  button.append(model.label, input)
  let answered
  model.on("answer", () => answered(model.answer.carry_on))
  const send = (message) => new Promise((resolve) => {
    answered = resolve
    model.send_msg(message)
  })

  async function upload(files) {
    if (!(await send({step: "begin", size: files.reduce((sum, file) => sum + file.size, 0)}))) return
    for (const file of files) {
      for (let at = 0; at === 0 || at < file.size; at += CHUNK_BYTES) {
        const data = await file.slice(at, at + CHUNK_BYTES).arrayBuffer().catch(() => null)
        if (!(await send({step: data ? "chunk" : "unreadable", name: file.name, data}))) return
      }
    }
    await send({step: "end"})
  }

  let queue = Promise.resolve()
  input.onchange = () => {
    const files = [...input.files]
    input.value = "" // Otherwise the same file could not be chosen again.
    if (files.length) queue = queue.then(() => upload(files))
  }
  const enable = () => (input.disabled = model.disabled)
  model.on("disabled", enable)
  enable()
  return button
}
