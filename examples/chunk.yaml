# Cut long texts into chunks that the model sees whole, and embed each chunk.
#   lodepipe run examples/chunk.yaml --set corpus=YOUR_FILE
name: chunk
vars: {corpus: examples/tickets.jsonl, model: sentence-transformers/all-MiniLM-L6-v2}
stages:
  - read: {path: "${corpus}"}
  - chunk: {model: "${model}", overlap: 32}
  - embed: {model: "${model}"}
    require: ["truncated == 0"]
  - write: {path: out/chunks.parquet}
