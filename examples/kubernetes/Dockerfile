# The image of job.yaml: Reprobe itself, on the base that `reprobe images build` makes.
# Build it in a folder that holds the Linux binary, and COPY your scenarios and settings in too.
FROM reprobe-base:latest
COPY reprobe /usr/local/bin/
ENTRYPOINT ["reprobe"]
