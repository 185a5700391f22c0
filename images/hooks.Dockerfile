
# The last step of the default sandbox: the programs that hooks most often need. It is no part of an
# image's recipe. More programs only give an agent more routes, so a test that was pinned without them still holds.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends jq python3 \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
