// The notice for the person affected. It is always one page.

#import "style.typ": *

#show: sheet.with(
  title: "About an automated decision",
  subtitle: if data.reference == "" { data.date } else [Reference #data.reference · #data.date],
  footer: [Decision #data.decision#if data.entry != none [ · ledger entry #data.entry] · model #data.model],
)
#show heading.where(level: 1): set block(above: 1.35em, below: 0.7em)

// notices.py limits the text, so shrinking is rare and slight.
#show: body => block(height: 1fr, layout(room => {
  let page = block(width: room.width, body)
  scale(calc.min(1, room.height / measure(page).height) * 100%, origin: top + left, reflow: true, page)
}))

#panel[
  A computer model looked at your case. Its outcome was:

  #text(size: 15pt, weight: "bold", data.outcome)

  #if data.applied != none [Our own system recorded another outcome, *#data.applied*. This page explains the model's.]
  #data.review
]

#let listed(pairs) = if pairs == () { text(fill: muted)[Nothing.] } else {
  list(..pairs.map(((name, value)) => [#name: *#value*]))
}

#if data.towards != () or data.against != () [
  = What counted most
  #grid(
    columns: (1fr, 1fr), column-gutter: 18pt, row-gutter: 8pt,
    small[For this outcome, strongest first], small[Against it],
    listed(data.towards), listed(data.against),
  )
]

= How the model came to it
#list(..data.reasons)

= What it was given
#if data.picture != none {
  image(bytes(data.picture), height: 42mm, width: 42mm, fit: "contain", scaling: "pixelated", alt: "Your picture")
} else if data.values == () [
  A series of numbers. You can ask us for a copy.
] else {
  set text(size: 8.5pt)
  table(
    columns: (auto, 1fr, auto, 1fr), inset: (x: 4pt, y: 3.5pt), stroke: (bottom: 0.4pt + hairline, rest: none),
    ..data.values.map(((name, value)) => (text(fill: muted, name), value)).flatten(),
  )
  if data.more > 0 { small[There are #data.more more, which counted less. You can ask us for all of them.] }
}

= What you can do
- If anything above is wrong, tell us, and ask for the decision to be made again.
- You can give us your view, and ask for a person to review the decision.
- You can ask for what you gave us to be erased, or for the signed evidence, which an adviser can check.

Contact whoever sent you this page, and quote the decision's number below. Other people's records are not shown.
