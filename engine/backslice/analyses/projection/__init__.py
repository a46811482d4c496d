"""Path Projection: a path through a run, drawn on its source with callees inlined at their calls.

Python decides what is on a path and what encloses it (`records.Page`). The scripts in `page/` only
fold and draw that, so an editor's webview and `backslice report` show one and the same page.
"""
