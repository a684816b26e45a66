// The browser's half of table.py. Rows are drawn a batch at a time as they scroll into view, and then reused.
const BATCH = 50
const SHORT = 20 // characters. Longer titles wrap, and longer cells are cut short if there is no room.
const MEANINGS = {
  "Prob.": "Posterior probability",
  "Z": "The test statistic against independence",
  "d": "The test's degrees of freedom",
  "log BF": "Natural logarithm of the Bayes factor against independence: over 3 is strong evidence",
}

export function render({model}) {
  const frame = Object.assign(document.createElement("div"), {className: "frame"})
  const table = frame.appendChild(document.createElement("table"))
  const [head, body] = [table.createTHead().insertRow(), table.createTBody()]
  let [sorted, direction, reach, formats, content] = [-1, 1, BATCH, [], null]

  function drawHead({titles, rows}) {
    const numeric = titles.map((_, i) => rows.some((row) => typeof row[i] === "number" || row[i] === "∞"))
    const key = JSON.stringify([titles, numeric, sorted, direction])
    if (key === head.key) return numeric
    head.key = key
    formats = titles.map((title) => {
      const places = model.decimals[title]
      const fixed = {minimumFractionDigits: places, maximumFractionDigits: places}
      const free = {maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision"}
      if (places === "scientific") return {format: (value) => value.toExponential(1)}
      return new Intl.NumberFormat("en", typeof places === "number" ? fixed : free)
    })
    body.replaceChildren()
    head.replaceChildren(...titles.map((title, i) => {
      const cell = Object.assign(document.createElement("th"), {textContent: title, scope: "col", tabIndex: 0})
      cell.classList.toggle("number", numeric[i])
      cell.classList.toggle("long", title.length > SHORT)
      if (Object.hasOwn(MEANINGS, title)) cell.title = MEANINGS[title]
      if (i === sorted) cell.ariaSort = direction > 0 ? "ascending" : "descending"
      cell.onclick = () => {
        ;[sorted, direction] = [i, i === sorted ? -direction : numeric[i] ? -1 : 1]
        draw()
      }
      return cell
    }))
    return numeric
  }

  function drawCell(cell, value, format) {
    if (Array.isArray(value)) {
      const bars = Object.assign(document.createElement("div"), {className: "bars", title: value.join(", ")})
      for (const count of value) bars.appendChild(document.createElement("i")).style.height = `${(100 * count) / Math.max(...value)}%`
      return cell.replaceChildren(bars)
    }
    const text = typeof value === "number" ? format.format(value) : (value ?? "–")
    if (cell.textContent !== text) cell.textContent = cell.title = text
    cell.classList.toggle("short", text.length <= SHORT)
  }

  function draw() {
    const {titles, rows, keys, marked} = content
    const numeric = drawHead(content)
    const order = rows.map((_, i) => i)
    if (sorted >= 0 && sorted < titles.length) {
      const collator = new Intl.Collator("en", {numeric: true})
      const rank = (value) => (value === "∞" ? Infinity : typeof value === "number" ? value : -Infinity)
      const compare = numeric[sorted] ? (a, b) => rank(a) - rank(b) || 0 : (a, b) => collator.compare(a, b)
      order.sort((a, b) => direction * compare(rows[a][sorted], rows[b][sorted]))
    }
    const [shown, lit] = [order.slice(0, reach), new Set(marked)]
    while (body.rows.length > shown.length) body.deleteRow(-1)
    shown.forEach((index, place) => {
      const row = body.rows[place] ?? body.insertRow()
      row.key = keys[index]
      row.ariaSelected = lit.has(index)
      if (model.pickable) row.tabIndex = 0
      rows[index].forEach((value, i) => {
        const cell = row.cells[i] ?? Object.assign(row.insertCell(), {className: numeric[i] ? "number" : ""})
        drawCell(cell, value, formats[i])
      })
    })
    return order.findIndex((index) => lit.has(index))
  }

  let lastMarked = ""
  function update() {
    content = JSON.parse(model.content)
    const first = draw()
    const now = JSON.stringify(content.keys[content.marked[0]] ?? "")
    if (now !== lastMarked && first >= 0) {
      reach = Math.max(reach, first + BATCH)
      draw()
      body.rows[first].scrollIntoView({block: "nearest"})
    }
    lastMarked = now
  }

  body.onclick = ({target}) => model.pickable && model.send_msg([target.closest("tr").key])
  table.onkeydown = ({key, target}) => key === "Enter" && target.click()
  frame.onscroll = () => {
    if (reach >= content.rows.length || frame.scrollTop + 2 * frame.clientHeight < frame.scrollHeight) return
    reach += BATCH
    draw()
  }
  model.on("content", update)
  update()
  return frame
}
