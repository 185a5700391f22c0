#!/bin/sh
[ "$(sh tides.sh --version)" = "tidetable 1.3.0" ] || { echo "FAIL: the version is not the new one"; exit 1; }
echo ok
