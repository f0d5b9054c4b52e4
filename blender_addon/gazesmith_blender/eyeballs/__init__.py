"""Fit generated eyeballs to a character, or their irises to the eyeballs that it has.

`fit` is the way in. It measures the `sockets`, then has `replace` or `retexture` do the work, which
`store` can find and take out again. A new eyeball comes with its `trim`.
"""
