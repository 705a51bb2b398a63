// A lead sheet's pages. Everything that a user wrote arrives as JSON, so it is never read as markup.
#let sheet = json(bytes(sys.inputs.sheet))
#let width = 184mm

#set document(title: sheet.title, date: none)
#set text(font: ("Libertinus Serif", "Noto Sans CJK JP"), size: 10pt, lang: sheet.language, dir: ltr)
#show regex("[♭♮♯♩]"): set text(weight: "regular") // The bold face lacks these signs.
#set page(
  width: 210mm,
  height: if sheet.paged { 297mm } else { auto },
  margin: (x: 13mm, top: 16mm, bottom: 18mm),
  fill: white,
  footer: context {
    let (page,) = counter(page).get()
    set text(size: 8pt)
    if page == 1 { sheet.rights } else { sheet.title }
    h(1fr)
    if counter(std.page).final() != (1,) [#page]
  },
)

#if sheet.title != "" { align(center, text(size: 22pt, weight: "bold", sheet.title)) }
#if sheet.credits != () { align(right, pad(right: 2mm, sheet.credits.join(linebreak()))) }
#v(2mm)

#for system in sheet.systems {
  block(spacing: 3.5mm, breakable: false, {
    image(bytes(system.picture), format: "svg", width: width)
    for item in system.texts {
      let (side, shift) = (start: (left, 0mm), middle: (center, -width / 2), end: (right, -width)).at(item.anchor)
      let words = text(
        size: item.size * width,
        weight: if item.style in ("bold", "sign") { "bold" } else { "regular" },
        style: if item.style in ("italic", "sign") { "italic" } else { "normal" },
        top-edge: "baseline",
        item.text,
      )
      place(top + left, dx: item.x * width + shift, dy: item.y * width, box(width: width, align(side, words)))
    }
  })
}
