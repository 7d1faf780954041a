"""A local page on which the five models learn from points that the user draws.

The page in `static` gathers points and draws what it is sent. `server` carries its questions to
`api`, each with a whole `scene`, so the server remembers nothing between them. `models` wraps the
library's five families; `panels`, `growth` and `snippets` turn a fitted one into an answer.
"""
