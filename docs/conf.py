"""How Sphinx builds the manual that the ZIP holds. It is read from files, without a network."""

project = html_title = "Fieldwalker"
extensions = ["myst_parser"]
myst_heading_anchors = 3
smartquotes = False
# The pages of single tools and benchmarks are reached through their lists, and would flood the side bar.
suppress_warnings = ["toc.not_included"]

html_theme = "furo"
html_favicon = "../resources/icon.svg"
html_copy_source = html_show_copyright = html_use_index = False
