// The look that all of Casetrace's PDFs share.

#let data = json(bytes(sys.inputs.data))

#let ink = rgb("#1b2430")
#let muted = rgb("#5b6675")
#let hairline = rgb("#d8dde4")
#let wash = rgb("#f3f5f8")
#let accent = rgb("#1f5fa8")
#let alarm = rgb("#b3261e")

#let small(body) = text(size: 8.5pt, fill: muted, body)
#let mono(body, size: 8pt) = text(font: "DejaVu Sans Mono", size: size, body)
#let panel(body, colour: accent) = block(
  width: 100%, fill: wash, inset: (x: 11pt, y: 9pt), stroke: (left: 2.5pt + colour), body,
)

// Pairs of a name and a value.
#let facts(..pairs) = grid(
  columns: (auto, 1fr), column-gutter: 14pt, row-gutter: 7pt,
  ..pairs.pos().map(((name, value)) => (text(fill: muted, name), value)).flatten(),
)

// A table whose head repeats on each page.
#let rows(head, body, columns: auto, align: left) = {
  set text(size: 9pt)
  table(
    columns: if columns == auto { (1fr,) * head.len() } else { columns },
    align: align,
    inset: (x: 5pt, y: 5pt),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.4pt + hairline }),
    table.header(..head.map(name => text(size: 8.5pt, weight: "bold", fill: muted, name))),
    ..body.flatten().map(cell => table.cell(breakable: false, cell)),
  )
}

// Use it as `#show: sheet.with(title: "...", subtitle: "...", footer: "...")`.
#let sheet(title: "", subtitle: none, footer: none, body) = {
  set document(title: title, author: "Casetrace")
  set text(font: ("Noto Sans", "Liberation Sans", "Arial", "DejaVu Sans"), size: 10pt, fill: ink, lang: "en", region: "gb")
  set par(leading: 0.62em, spacing: 0.95em)
  set list(spacing: 0.8em, marker: text(fill: accent)[•])
  set page(paper: "a4", margin: (x: 20mm, top: 19mm, bottom: 22mm), footer: context small(grid(
    columns: (1fr, auto), column-gutter: 14pt, footer, counter(page).display("1 / 1", both: true),
  )))
  show heading.where(level: 1): set text(size: 13pt, fill: accent)
  show heading.where(level: 1): set block(above: 1.7em, below: 0.8em)
  show heading.where(level: 2): set text(size: 10pt)
  show heading.where(level: 2): set block(above: 1.5em, below: 0.7em)
  // A long name with no spaces would run off the page, so it may break anywhere.
  show regex("\S{20,}"): word => word.text.clusters().join(box())

  block(below: 9pt, text(size: 20pt, weight: "bold", title))
  if subtitle != none { block(text(size: 11pt, fill: muted, subtitle)) }
  block(below: 14pt, line(length: 100%, stroke: 1pt + accent))
  body
}
