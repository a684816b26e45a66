// The body of the network's one callback. Its arguments are named in network.py.
const state = (plot.bfviz ??= {shown: [], links: [], held: null, last: null, epoch: 0, queued: false})
const {x_range, y_range} = plot
const view = (x_range.bfviz ??= {steered: false}) // Linked plots share their ranges, and so this too.
const look = (name) => style.data[name][0]
const [width, height] = ["inner_width", "inner_height"].map((name) => (plot.property(name).is_unset ? 0 : plot[name]))
const screenX = (x) => ((x - x_range.start) / (x_range.end - x_range.start)) * width
const screenY = (y) => ((y_range.end - y) / (y_range.end - y_range.start)) * height

function fill(source, rows, columns) {
  source.data = Object.fromEntries(Object.entries(columns).map(([name, of]) => [name, rows.map(of)]))
}

function gather() {
  const {name, x, y, colour} = nodes.data
  const all = new Map(name.map((v, i) => [v, {name: v, index: i, x: x[i], y: y[i], colour: colour[i], degree: 0, near: []}]))
  Object.assign(all.get(state.held?.name) ?? {}, state.held)
  const e = edges.data
  state.links = []
  for (let i = 0; i < e.source.length; i++) {
    const [a, b] = [all.get(e.source[i]), all.get(e.target[i])]
    if (!a || !b || e.probability[i] < slider.value - 1e-9) continue
    a.degree = a.near.push(b)
    b.degree = b.near.push(a)
    const byName = look(e.sign[i] > 0 ? "positive" : e.sign[i] < 0 ? "negative" : "unsigned")
    state.links.push({a, b, p: e.probability[i], log_bf: e.log_bf[i], colour: e.colour[i] || byName, arrow: e.arrow[i]})
  }
  const chosen = new Set(marked.data.name)
  for (const node of all.values()) node.chosen = chosen.has(node.name)
  state.shown = [...all.values()].filter((node) => node.degree || node.chosen)
  const count = state.shown.filter((node) => node.chosen).length
  for (const node of state.shown) node.lit = !count || node.chosen
  for (const link of state.links) {
    link.lit = !count || link.a.chosen + link.b.chosen >= Math.min(count, 2)
    if (link.lit) link.a.lit = link.b.lit = true
  }
  return look("fit_all") ? [...all.values()] : state.shown
}

// The view holds still until a node falls outside it, or the network has shrunk to a part of it.
function fit(points) {
  const key = [look("epoch"), look("size"), width, height].join()
  if (look("epoch") !== state.epoch) [state.epoch, view.steered] = [look("epoch"), false]
  if (view.steered || !points.length) return
  const [[x0, x1], [y0, y1]] = ["x", "y"].map((axis) =>
    points.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]),
  )
  const [left, right, top, bottom] = [screenX(x0), screenX(x1), screenY(y1), screenY(y0)]
  const inside = left > 8 && right < width - 8 && top > 8 && bottom < height - 8
  const room = Math.min(1, Math.sqrt(points.length / 9)) // A few nodes need not touch the corners.
  const filled = Math.max((right - left) / width, (bottom - top) / height) / room
  if (key === state.key && inside && filled > 0.62) return
  state.key = key
  let perX = (x1 - x0) / (room * Math.max(width - 8 * look("size"), 40))
  let perY = (y1 - y0) / (room * Math.max(height - 5 * look("size"), 40))
  const most = Math.max(perX, perY) || 0.01
  ;[perX, perY] = [perX, perY].map((per) => Math.max(per, most / 1.7))
  x_range.setv({start: (x0 + x1 - perX * width) / 2, end: (x0 + x1 + perX * width) / 2})
  y_range.setv({start: (y0 + y1 - perY * height) / 2, end: (y0 + y1 + perY * height) / 2})
}

// Each label takes the free side of its node that the fewest edges cross, best-connected nodes first. Zooming in makes room for the rest.
function placeLabels(visible, diameter, size) {
  const pen = (state.pen ??= document.createElement("canvas").getContext("2d"))
  pen.font = `${size}px Roboto, Helvetica, Arial, sans-serif`
  const taken = visible.length > 250 ? [] : visible.map((n) => [n.sx, n.sy, diameter / 2 - 1, diameter / 2 - 1])
  const placed = []
  const order = [...visible].sort((a, b) => b.chosen - a.chosen || b.lit - a.lit || b.degree - a.degree)
  for (const node of order.slice(0, visible.length > 250 ? 40 : 250)) {
    const [w, h] = [pen.measureText(node.name).width / 2 + 2, size / 2 + 1]
    const [across, up] = [w + diameter / 2 + 1, h + diameter / 2 + 1]
    const inward = Math.max(w - node.sx, Math.min(0, width - w - node.sx))
    const sides = [[inward, -up], [inward, up], [across, 0], [-across, 0], [w, -up], [-w, -up], [w, up], [-w, up]]
    const crossings = ([dx, dy]) => node.near.slice(0, 12).filter((other) => {
      const length = Math.hypot(other.sx - node.sx, other.sy - node.sy)
      const [ux, uy] = [(other.sx - node.sx) / length, (other.sy - node.sy) / length]
      return [1, 2, 3].some((k) => Math.abs(k * up * ux - dx) < w && Math.abs(k * up * uy - dy) < h)
    }).length
    sides.sort((a, b) => crossings(a) - crossings(b))
    sides.push([w / 2, up], [-w / 2, up], [inward, up + h], [inward, -up - h])
    const side = sides.find(([dx, dy]) => {
      const [x, y] = [node.sx + dx, node.sy + dy]
      if (x < w - 1 || x > width - w + 1 || y < h || y > height - h) return false
      return !taken.some(([tx, ty, tw, th]) => Math.abs(x - tx) < w + tw && Math.abs(y - ty) < h + th)
    }) ?? (node.chosen && sides[0])
    if (!side) continue
    taken.push([node.sx + side[0], node.sy + side[1], w, h])
    placed.push({node, side})
  }
  return placed
}

// An edge bows around a node that lies on its way, which would otherwise seem to be one of its ends.
function route(link, obstacles, clearance) {
  const {a, b} = link
  const [dx, dy] = [b.sx - a.sx, b.sy - a.sy]
  const length = Math.hypot(dx, dy)
  let bow = 0
  for (const node of obstacles) {
    const t = ((node.sx - a.sx) * dx + (node.sy - a.sy) * dy) / length ** 2
    const off = ((node.sy - a.sy) * dx - (node.sx - a.sx) * dy) / length
    if (t > 0.1 && t < 0.9 && Math.abs(off) < 0.6 * clearance) bow = (off > 0 ? -1 : 1) * (clearance + length / 16)
  }
  link.at = (t) => {
    const side = bow && (4 * t * (1 - t) * bow) / length
    const [sx, sy] = [a.sx + t * dx - side * dy, a.sy + t * dy + side * dx]
    const x = x_range.start + (sx / width) * (x_range.end - x_range.start)
    return {sx, sy, x, y: y_range.end - (sy / height) * (y_range.end - y_range.start)}
  }
  link.path = bow ? Array.from({length: 13}, (_, i) => link.at(i / 12)) : [a, b]
}

function draw() {
  fit(gather())
  for (const node of state.shown) [node.sx, node.sy] = [screenX(node.x), screenY(node.y)]
  const visible = state.shown.filter((n) => n.sx >= 0 && n.sx <= width && n.sy >= 0 && n.sy <= height)
  const room = Math.sqrt((width * height) / Math.max(visible.length, 1))
  const diameter = Math.max(3, Math.min(look("size"), room / 6.5))
  const fontSize = Math.round(look("size") * Math.max(0.85, Math.min(1, room / (6.5 * look("size")))))
  const alpha = (link) => (0.1 + 0.85 * link.p) * (link.lit ? 1 : 0.15)
  const thickness = (link) => (diameter / 12) * (1.2 + Math.min(4, 0.55 * Math.log1p(Math.max(link.log_bf || 3, 0))))
  for (const link of state.links) route(link, visible.length > 250 ? [] : visible, diameter)
  fill(lines, state.links, {
    xs: (l) => l.path.map((point) => point.x), ys: (l) => l.path.map((point) => point.y),
    source: (l) => l.a.name, target: (l) => l.b.name, probability: (l) => l.p, log_bf: (l) => l.log_bf,
    colour: (l) => l.colour, alpha, width: (l) => Math.max(0.8, thickness(l)),
  })
  const along = (axis) => (l) => l.at(0.5 + 0.1 * l.arrow)[axis]
  fill(heads, state.links.filter((l) => l.arrow), {
    x: along("x"), y: along("y"), colour: (l) => l.colour, alpha, size: (l) => 0.6 * diameter + 1.5 * thickness(l),
    angle: (l) => Math.atan2(l.arrow * (l.a.sy - l.b.sy), l.arrow * (l.b.sx - l.a.sx)) - Math.PI / 2,
  })
  fill(dots, state.shown, {
    x: (n) => n.x, y: (n) => n.y, name: (n) => n.name, degree: (n) => n.degree, colour: (n) => n.colour || look("node"),
    size: (n) => (n.chosen ? diameter + 5 : diameter), ring: (n) => (n.chosen ? 2.5 : 0), alpha: (n) => (n.lit ? 1 : 0.25),
  })
  fill(labels, placeLabels(visible, diameter, fontSize), {
    x: (l) => l.node.x, y: (l) => l.node.y, name: (l) => l.node.name, size: () => `${fontSize}px`,
    dx: (l) => l.side[0], dy: (l) => l.side[1], alpha: (l) => (l.node.lit ? 1 : 0.35),
  })
}

function nearest(items, distance, reach) {
  return items.reduce(([best, least], item) => (distance(item) < least ? [item, distance(item)] : [best, least]), [null, reach])[0]
}

function under({sx, sy}) {
  const node = nearest(state.shown, (n) => Math.hypot(n.sx - sx, n.sy - sy), look("size"))
  const toSegment = (a, b) => {
    const [dx, dy] = [b.sx - a.sx, b.sy - a.sy]
    const t = Math.max(0, Math.min(1, ((sx - a.sx) * dx + (sy - a.sy) * dy) / (dx * dx + dy * dy)))
    return Math.hypot(a.sx + t * dx - sx, a.sy + t * dy - sy)
  }
  const link = nearest(state.links, ({path}) => Math.min(...path.slice(1).map((end, i) => toSegment(path[i], end))), 6)
  return {node, link}
}

const gestures = {
  tap(event) {
    const {node, link} = under((state.tapped = event))
    const name = node ? [node.name] : link ? [link.a.name, link.b.name] : []
    marked.data = {name}
    picked.data = {name, time: name.map(() => Date.now())}
    picked.properties.data.change.emit()
  },
  doubletap(event) {
    // Bokeh calls any two quick clicks double, however far apart.
    if (Math.hypot(event.sx - state.tapped?.sx, event.sy - state.tapped?.sy) > 10) return gestures.tap(event)
    ;[view.steered, state.key] = [false, null]
  },
  wheel: () => (view.steered = true),
  panstart(event) {
    const {node} = under(event)
    state.held = node && {name: node.name}
    state.last = event
    view.steered = true
  },
  pan(event) {
    if (state.held) return Object.assign(state.held, {x: event.x, y: event.y})
    if (!state.last) return
    const dx = ((state.last.sx - event.sx) / width) * (x_range.end - x_range.start)
    const dy = ((event.sy - state.last.sy) / height) * (y_range.end - y_range.start)
    x_range.setv({start: x_range.start + dx, end: x_range.end + dx})
    y_range.setv({start: y_range.start + dy, end: y_range.end + dy})
    state.last = event
  },
  panend() {
    const {name, x, y} = state.held ?? {}
    const index = nodes.data.name.indexOf(name)
    state.held = state.last = null
    if (index < 0 || !Number.isFinite(x + y)) return
    ;[nodes.data.x[index], nodes.data.y[index]] = [x, y]
    moved.data = {name: [name], x: [x], y: [y]}
  },
}

gestures[cb_obj.event_name]?.(cb_obj)
state.draw = width && height ? draw : null
if (!state.queued) {
  state.queued = true
  requestAnimationFrame(() => {
    state.queued = false
    state.draw?.()
  })
}
