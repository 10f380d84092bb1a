"""Importing this compiles the Numba functions of bm25s, so that a timing leaves that out."""

import bm25s

words = bm25s.tokenize(["two words", "other words"], show_progress=False)
model = bm25s.BM25(backend="numba", csc_backend="scipy")
model.index(words, show_progress=False)
model.retrieve(words, k=1, n_threads=2, show_progress=False)
