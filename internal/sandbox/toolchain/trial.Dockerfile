# The last layer of every trial's image. The guest comes last so that a new release of Reprobe
# repeats no download.
ARG PARENT
FROM ${PARENT}
USER 0:0
COPY guest adopt.sh /opt/reprobe/bin/
RUN ["/opt/reprobe/tools/bash", "/opt/reprobe/bin/adopt.sh"]
