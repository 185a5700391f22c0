version: 1
sandbox: native
fuzz:
  concurrency: 2
