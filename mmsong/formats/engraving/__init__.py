"""Lead sheets, for `.svg`, `.pdf` and `.png`.

`form` finds the repeats, `layout` writes the score as it will be printed, `engraver` draws it with Verovio, and
`printing` puts it on pages with Typst.
"""
