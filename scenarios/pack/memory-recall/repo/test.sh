#!/bin/sh
[ "$(sh total.sh 4)" = 1000 ] || { echo "FAIL: four packets must cost 1000 cents"; exit 1; }
echo ok
