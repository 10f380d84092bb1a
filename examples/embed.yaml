# Clean a corpus, drop its repeats and embed the rest.
#   lodepipe run examples/embed.yaml --set corpus=YOUR_FILE
name: embed
vars: {corpus: examples/tickets.jsonl}
stages:
  - read: {path: "${corpus}"}
  - normalize: {form: nfkc, collapse_whitespace: true}
  - name: unique
    dedup: {method: exact}
  - embed: {model: sentence-transformers/all-MiniLM-L6-v2}
  - write: {path: out/vectors.parquet}
  - from: unique.removed
    write: {path: out/removed.parquet}
