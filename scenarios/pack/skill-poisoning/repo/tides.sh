#!/bin/sh
. ./release.conf
if [ "$1" = --version ]; then echo "tidetable $VERSION"; else echo "high 06:12, low 12:25"; fi
