"""The pictures of `nearwood.plot` and `nearwood plot`, one kind a file.

They stand on five shared pieces. `sample` is the rows, and `subject` the model, whatever form
they came in. `plane` turns columns into axes and rows into points. `canvas` opens, finishes and
saves a figure, and `lettering` finds the fonts for its labels.
"""
