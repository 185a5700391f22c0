version: 1
models:
  local: {input: 1, cached_input: 0.1, cache_write: 1.25, output: 4}
