# Keep a copy of a corpus in step: each run also writes the rows added, changed and deleted since the last.
#   lodepipe run examples/changes.yaml --set corpus=YOUR_FILE --set day=2027-01-03
name: changes
vars: {corpus: examples/tickets.jsonl, day: "2027-01-02"}
stages:
  - read: {path: "${corpus}"}
  - normalize: {form: nfkc, collapse_whitespace: true}
  - write: {path: out/corpus, key: id, changes: "out/changes/${day}.parquet"}
    require: deleted < 1000
