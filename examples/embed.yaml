# Clean a corpus, drop its repeats and embed the rest. A later run embeds only the text that is new.
#   lodepipe run examples/embed.yaml --set corpus=YOUR_FILE
name: embed
vars: {corpus: examples/tickets.jsonl}
stages:
  - read: {path: "${corpus}"}
  - normalize: {form: nfkc, collapse_whitespace: true}
  - name: unique
    dedup: {method: exact}
  - embed: {model: sentence-transformers/all-MiniLM-L6-v2, cache: cache/vectors}
  - write: {path: out/vectors.parquet}
  - from: unique.removed
    write: {path: out/removed.parquet, allow_empty: true}
