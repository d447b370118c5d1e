// Draws casebase.reports.blocks.Layout.

#import "style.typ": *
#show: sheet.with(title: data.title, subtitle: data.subtitle, footer: data.footer)

#let colours = (
  c0: rgb("#3f8fdd"), c1: rgb("#ee8a2b"), c2: rgb("#2aa889"), c3: rgb("#dd5f92"), c4: rgb("#9270dd"),
  faint: rgb("#c3c9d4"), before: ink,
)

#let figures(part) = grid(
  columns: (1fr,) * part.items.len(), column-gutter: 6pt,
  ..part.items.map(item => block(
    width: 100%, fill: wash, radius: 3pt, inset: (x: 8pt, y: 9pt), breakable: false,
    stack(spacing: 7pt, text(size: 15pt, weight: "bold", item.value), small(item.name)),
  )),
)

#let cell(column, value) = {
  let (first, ..aside) = value.text.split("\n")
  if column.kind == "bar" {
    let bar = box(width: 100%, height: 7pt, fill: wash, box(width: value.bar * 1%, height: 7pt, fill: accent))
    grid(columns: (32pt, 1fr), column-gutter: 5pt, align: (right, left + horizon), first, bar)
  } else if column.kind == "id" {
    mono(first)
  } else {
    (first, ..aside.map(if column.kind == "text" { small } else { text })).join(linebreak())
  }
}

#let tabulate(part) = {
  let widths = (text: 1fr, name: 0.35fr, bar: 0.9fr)
  let head(column) = if column.kind == "number" and part.columns.len() > 5 {
    column.name.split(" ").join(linebreak())
  } else { column.name }
  block(breakable: part.rows.len() > 4, rows(
    part.columns.map(head),
    part.rows.map(row => part.columns.zip(row).map(pair => cell(..pair))),
    columns: part.columns.map(column => widths.at(column.kind, default: auto)),
    align: (x, y) => (
      (if part.columns.at(x).kind == "number" { right } else { left }) + (if y == 0 { bottom } else { top })
    ),
  ))
}

#let chart(part) = block(breakable: false, {
  set text(size: 8pt, fill: muted)
  pad(left: 38pt, top: 4pt, bottom: 16pt, block(width: 100%, height: 42mm, {
    for tick in part.y {
      place(dy: tick.at * 1%, line(length: 100%, stroke: 0.4pt + hairline))
      place(dx: -44pt, dy: tick.at * 1% - 3pt, box(width: 40pt, align(right, tick.text)))
    }
    for one in part.boxes {
      let shape = rect(width: one.width * 1%, height: one.height * 1%, fill: colours.at(one.colour))
      place(dx: one.x * 1%, dy: one.y * 1%, shape)
    }
    for tick in part.x {
      place(dx: tick.at * 1% - 30pt, dy: 100% + 5pt, box(width: 60pt, align(center, tick.text)))
    }
  }))
  let swatch(key) = box(height: 6pt, align(horizon, rect(
    width: 9pt, height: if key.colour == "before" { 1.5pt } else { 7pt }, fill: colours.at(key.colour),
  )))
  block(above: 4pt, inset: (left: 38pt), part.legend.map(key => box(swatch(key) + h(4pt) + key.text)).join(h(12pt)))
})

#let draw = (
  text: part => block(sticky: true, par(part.text)),
  note: part => block(above: 10pt, breakable: false, small(part.text)),
  heading: part => heading(level: 2, part.text),
  // Small enough that no line of a checkpoint wraps, so that it can be copied out.
  code: part => block(width: 100%, fill: wash, inset: 8pt, breakable: false, mono(part.text, size: 6.3pt)),
  points: part => block(above: 12pt, list(..part.items)),
  attention: part => panel(colour: alarm, {
    set list(marker: text(fill: alarm)[•])
    text(weight: "bold", fill: alarm)[Needs attention]
    list(..part.items)
  }),
  figures: figures,
  table: tabulate,
  chart: chart,
)

#for section in data.sections {
  let body = heading(level: 1, section.title) + section.blocks.map(part => draw.at(part.kind)(part)).join()
  // Most sections are short, and read best on one page.
  context block(above: 22pt, breakable: measure(body, width: 170mm).height > 110mm, body)
}
