# Cut long texts into chunks that the model sees whole, and embed each chunk.
#   lodepipe run examples/chunk.yaml --set corpus=YOUR_FILE
name: chunk
vars: {corpus: examples/tickets.jsonl, model: Xenova/all-MiniLM-L6-v2}
stages:
  - read: {path: "${corpus}"}
  # This ONNX export lacks sentence-transformers' files, so both stages are told its limit.
  - chunk: {model: "${model}", max_tokens: 256, overlap: 32}
  - embed: {model: "${model}", pooling: mean, max_length: 256, normalize: true}
    require: ["truncated == 0"]
  - write: {path: out/chunks.parquet}
