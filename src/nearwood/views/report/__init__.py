"""The report of `nearwood train`: one HTML file that needs no network and no script.

`parts` gathers what each of its nine parts says, `charts` and `tree` place the marks of its
pictures, and `page.html` lays them out. All text passes through the template, which escapes it.
"""
