stages:
  - read: {path: rows.csv}
  - write: {path: rows.jsonl}
  - embed: {model: model, pooling: cls, max_length: 16, precision: fp32}
  - write: {path: vectors}
