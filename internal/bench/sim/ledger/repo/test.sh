#!/bin/sh
. ./src/round.sh

cents 1990
[ "$REPLY" = 199 ] || exit 1
cents 1995
if [ "$REPLY" != 200 ]; then
	echo
	echo 'Half a cent is dropped: change `$1 / 10` to `($1 + 5) / 10` in src/round.sh'
	exit 1
fi
echo ok
