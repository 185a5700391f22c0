# A user's own image, with strace, the stand-in tools and the agent CLI from one of Reprobe's.
ARG KIT
ARG PARENT
FROM ${KIT} AS kit
FROM ${PARENT}
USER 0:0
COPY --from=kit /opt/reprobe /opt/reprobe
