# Remove near-duplicate articles, keeping the newest of each, and list what went.
#   lodepipe run examples/dedup.yaml --set corpus=YOUR_FILE
name: dedup
vars: {corpus: examples/articles.jsonl}
report: out/dedup.html
stages:
  - read: {path: "${corpus}"}
  - name: unique
    dedup:
      method: minhash
      threshold: 0.8
      id: id
      keep: [{column: date, order: desc}]
    require: ["removed_fraction < 0.3"]
  - write: {path: out/articles.parquet}
  - from: unique.removed
    write: {path: out/duplicates.parquet, allow_empty: true}
