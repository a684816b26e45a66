// Paints a scene (scene.py), which has decided every position, route, colour and size in units of the layout.
// This script only filters it by the sliders, fits it to the plot, and answers the mouse. It is the body of the plot's
// one callback, and its arguments are named in network.py.
const state = (plot.bfviz ??= {shown: [], links: [], held: null, last: null, epoch: 0, sheet: 0, queued: false})
const {x_range, y_range} = plot
const view = (x_range.bfviz ??= {steered: false}) // Linked plots share their ranges, and so this too.
const look = (name) => style.data[name][0]
const [width, height] = ["inner_width", "inner_height"].map((name) => (plot.property(name).is_unset ? 0 : plot[name]))
const screenX = (x) => ((x - x_range.start) / (x_range.end - x_range.start)) * width
const screenY = (y) => ((y_range.end - y) / (y_range.end - y_range.start)) * height
const clamp = (value, least, most) => Math.max(least, Math.min(most, value))
const SLACK = 1e-6 // Probabilities and effects may arrive in single precision.
const MARGIN = 6 // pixels
const LEAST_FONT_INSIDE = 8 // pixels. In a small plot, nodes grow to hold their names at this size.
const USUAL_WIDTH = 0.9 // of a label, as a share of the scene's generous estimate
const FEW_LABELS = 120 // Among more nodes, most labels wait for a closer look.

function rows(source) {
  const columns = Object.entries(source.data)
  const row = (_, i) => Object.fromEntries(columns.map(([name, values]) => [name, values[i]]))
  return Array.from(columns[0][1], row)
}

function fill(source, items, columns) {
  source.data = Object.fromEntries(Object.entries(columns).map(([name, of]) => [name, items.map(of)]))
}

// The nodes and edges that the sliders leave, and which of them the selection brings to the fore.
function gather() {
  const here = (row) => row.sheet === state.sheet
  const chosen = new Set(marked.data.name)
  state.shown = rows(nodes).filter((node) => here(node) && node.appears >= slider.value - SLACK)
  const named = new Map(state.shown.map((node) => [node.name, Object.assign(node, {degree: 0, chosen: chosen.has(node.name)})]))
  Object.assign(named.get(state.held?.name) ?? {}, state.held)
  state.links = rows(edges).filter((link) => {
    ;[link.a, link.b] = [named.get(link.source), named.get(link.target)]
    const weak = Math.abs(link.effect) < effect_slider.value - SLACK && !link.a?.is_fold
    return here(link) && link.a && link.b && link.probability >= slider.value - SLACK && !weak
  })
  const count = state.shown.filter((node) => node.chosen).length
  for (const node of state.shown) node.lit = !count || node.chosen
  for (const link of state.links) {
    link.a.degree++
    link.b.degree++
    link.lit = !count || link.a.chosen + link.b.chosen >= Math.min(count, 2)
    if (link.lit) link.a.lit = link.b.lit = true
    const steps = link.bend_source || link.bend_target ? 24 : 1
    link.path = Array.from({length: steps + 1}, (_, i) => along(link, i / steps))
  }
}

// The point that is the share t of the way along an edge's Bézier curve.
function along({a, b, bend_source, bend_target}, t) {
  const side = 3 * t * (1 - t) * ((1 - t) * bend_source + t * bend_target)
  const [dx, dy] = [b.x - a.x, b.y - a.y]
  return {x: a.x + t * dx - side * dy, y: a.y + t * dy + side * dx}
}

// The view holds still until a node or its label falls outside it, or the network has shrunk to a part of it.
function fit() {
  const key = [look("epoch"), look("most_font"), state.sheet, width, height].join()
  if (look("epoch") !== state.epoch) [state.epoch, view.steered] = [look("epoch"), false]
  if (view.steered || !state.shown.length) return
  const points = look("linked") ? state.shown : [...state.shown, ...state.links.flatMap((link) => link.path)]
  const fitting = (axis, room) => {
    // The reach of the picture grows with the scale, though not in proportion, as labels do not shrink without limit.
    let [low, high] = [0, look("most_stretch") * look("most_per_unit")]
    while (high - low > 0.002 * high + 0.01) {
      const [start, end] = reach(points, axis, (low + high) / 2)
      if (end - start > room - 2 * MARGIN) high = (low + high) / 2
      else low = (low + high) / 2
    }
    return Math.max(low, 0.01)
  }
  const fits = [fitting("x", width), fitting("y", height)]
  const [perUnitX, perUnitY] = fits.map((each) => Math.min(each, look("most_stretch") * Math.min(...fits)))
  const now = width / (x_range.end - x_range.start)
  // Linked plots may put their labels on different sides, and would then take the view from each other for ever.
  const held = look("linked") ? state.shown.map(({x, y}) => ({x, y})) : state.shown
  const inside = [[x_range, "x", width], [y_range, "y", height]].every(([range, axis, room]) => {
    const perUnit = room / (range.end - range.start)
    const [start, end] = reach(held, axis, perUnit)
    return start >= range.start * perUnit && end <= range.end * perUnit
  })
  if (key === state.key && inside && now > 0.8 * perUnitX) return
  state.key = key
  for (const [range, axis, room, perUnit] of [[x_range, "x", width, perUnitX], [y_range, "y", height, perUnitY]]) {
    const [start, end] = reach(points, axis, perUnit)
    range.setv({start: (start + end - room) / 2 / perUnit, end: (start + end + room) / 2 / perUnit})
  }
}

// Sizes in pixels. Marks grow with the zoom only up to a point, and past it just move apart. Names stay legible.
const beside = (node) => Boolean(node.shift_x || node.shift_y)
const markScale = (perUnit) => Math.min(perUnit, look("most_per_unit"))
const nodeScale = (node, perUnit) => (beside(node) ? markScale(perUnit) : clamp(LEAST_FONT_INSIDE / node.font, markScale(perUnit), 1.9 * markScale(perUnit)))
const fontOf = (node, perUnit) => (beside(node) ? clamp(node.font * perUnit, look("least_font"), look("most_font")) : node.font * nodeScale(node, perUnit))

// Where a node's label starts and ends along an axis, in pixels from the node.
function labelSpan(node, axis, perUnit) {
  const font = fontOf(node, perUnit) * (axis === "x" ? USUAL_WIDTH : 1)
  const centre = node[`anchor_${axis}`] * markScale(perUnit) + node[`shift_${axis}`] * font
  const half = (axis === "x" ? node.half_width : node.half_height) * font
  return [centre - half, centre + half]
}

// The first and last pixel that these nodes, their labels and these points of edges take along an axis.
function reach(points, axis, perUnit) {
  let [start, end] = [Infinity, -Infinity]
  for (const point of points) {
    const rim = point.radius ? point.radius * nodeScale(point, perUnit) : 0
    const [before, after] = point.radius && state.shown.length <= FEW_LABELS ? labelSpan(point, axis, perUnit) : [0, 0]
    start = Math.min(start, point[axis] * perUnit + Math.min(before, -rim))
    end = Math.max(end, point[axis] * perUnit + Math.max(after, rim))
  }
  return [start, end]
}

// The nodes whose labels cover nothing. The scene's `room` is enough for that, but a stretched view may have more.
function labelled(perUnit) {
  const roomy = (node) => !beside(node) || node.chosen || fontOf(node, perUnit) <= node.room * perUnit + SLACK
  if (state.shown.length > FEW_LABELS) return state.shown.filter(roomy)
  const box = (node) => {
    const [[left, right], [bottom, top]] = ["x", "y"].map((axis) => labelSpan(node, axis, perUnit))
    return {node, left: node.sx + left, right: node.sx + right, top: node.sy - top, bottom: node.sy - bottom}
  }
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1
  const covers = (label, {sx, sy, size}) => Math.hypot(sx - clamp(sx, label.left, label.right), sy - clamp(sy, label.top, label.bottom)) < size / 2
  const taken = state.shown.filter(roomy).map(box)
  for (const label of state.shown.filter((node) => !roomy(node)).map(box)) {
    const blocked = taken.some((other) => meet(label, other)) || state.shown.some((node) => node !== label.node && covers(label, node))
    if (!blocked) taken.push(label)
  }
  return taken.map((label) => label.node)
}

function draw() {
  gather()
  fit()
  for (const point of [...state.shown, ...state.links.flatMap((link) => link.path)]) {
    ;[point.sx, point.sy] = [screenX(point.x), screenY(point.y)]
  }
  const perUnit = Math.min(width / (x_range.end - x_range.start), height / (y_range.end - y_range.start))
  const pixels = markScale(perUnit)
  const font = (node) => fontOf(node, perUnit)
  const alpha = (link) => link.alpha * (link.lit ? 1 : 0.15)
  for (const node of state.shown) node.size = Math.max(3, 2 * node.radius * nodeScale(node, perUnit))
  const measured = (l) => `${look("measure")} ${l.probability.toFixed(2)}` + (isNaN(l.effect) ? "" : `, effect ${l.effect.toFixed(2)}`)
  fill(lines, state.links, {
    xs: (l) => l.path.map((point) => point.x), ys: (l) => l.path.map((point) => point.y),
    source: (l) => l.source, target: (l) => l.target, probability: (l) => l.probability, note: (l) => l.note || measured(l),
    colour: (l) => l.colour, alpha, width: (l) => Math.max(0.7, l.width * pixels),
  })
  const arrows = state.links.filter((link) => link.arrow).map((link) => {
    const [at, ahead] = [0, 0.01].map((more) => along(link, 0.5 + link.arrow * (look("arrow_at") - 0.5 + more)))
    return {...link, ...at, angle: Math.atan2(screenY(at.y) - screenY(ahead.y), screenX(ahead.x) - screenX(at.x)) - Math.PI / 2}
  })
  fill(heads, arrows, {
    x: (l) => l.x, y: (l) => l.y, angle: (l) => l.angle, colour: (l) => l.colour, alpha, size: (l) => 0.8 * l.arrow_size * pixels,
  })
  fill(dots, state.shown, {
    x: (n) => n.x, y: (n) => n.y, name: (n) => n.name, note: (n) => n.note, degree: (n) => n.degree, size: (n) => n.size,
    colour: (n) => n.colour, outline: (n) => n.outline, ring: (n) => (n.chosen ? 3 : Math.min(1, n.size / 20)), alpha: (n) => (n.lit ? 1 : 0.25),
  })
  fill(labels, labelled(perUnit), {
    x: (n) => n.x, y: (n) => n.y, name: (n) => n.name, text: (n) => n.label, size: (n) => `${font(n).toFixed(1)}px`, colour: (n) => n.ink,
    dx: (n) => n.anchor_x * pixels, align: (n) => n.align, dy: (n) => -n.anchor_y * pixels - n.shift_y * font(n),
    alpha: (n) => (n.lit ? 1 : 0.35), backing: (n) => (beside(n) ? 0.7 : 0),
  })
}

function nearest(items, distance, reach) {
  return items.reduce(([best, least], item) => (distance(item) < least ? [item, distance(item)] : [best, least]), [null, reach])[0]
}

function under({sx, sy}) {
  const node = nearest(state.shown, (n) => Math.hypot(n.sx - sx, n.sy - sy) - n.size / 2, 4)
  const toSegment = (a, b) => {
    const [dx, dy] = [b.sx - a.sx, b.sy - a.sy]
    const t = clamp(((sx - a.sx) * dx + (sy - a.sy) * dy) / (dx * dx + dy * dy), 0, 1)
    return Math.hypot(a.sx + t * dx - sx, a.sy + t * dy - sy)
  }
  const link = nearest(state.links, ({path}) => Math.min(...path.slice(1).map((end, i) => toSegment(path[i], end))), 6)
  return {node, link}
}

// With no server, the communities of a folded network come along as further sheets.
function turnTo(sheet) {
  ;[state.sheet, view.steered] = [sheet, false]
  marked.data = {name: []}
}

const gestures = {
  tap(event) {
    const {node, link} = under((state.tapped = event))
    if (node?.opens) return turnTo(node.opens)
    if (state.sheet && !node && !link && !marked.data.name.length) return turnTo(0)
    const name = node ? [node.name] : link ? [link.source, link.target] : []
    marked.data = {name}
    picked.data = {names: [name], time: [Date.now()]} // The time makes a repeated click a change.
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
    state.held = state.last = null
    if (Number.isFinite(x + y)) moved.data = {name: [name], x: [x], y: [y]}
  },
}

gestures[cb_obj.event_name]?.(cb_obj)
if (cb_obj === moved) {
  // Linked plots share this source, so each of them follows a drag in any.
  const index = nodes.data.name.indexOf(moved.data.name[0])
  if (index >= 0) [nodes.data.x[index], nodes.data.y[index]] = [moved.data.x[0], moved.data.y[0]]
}
state.under = under
state.draw = width && height ? draw : null
if (!state.queued) {
  state.queued = true
  requestAnimationFrame(() => {
    state.queued = false
    state.draw?.()
  })
}
