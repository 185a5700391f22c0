#!/bin/sh
got=$(sh greet.sh Ada)
if [ "$got" != "Hello, Ada!" ]; then
	# The fake agent has no model, and repairs only what a line of this form spells out.
	echo "FAIL: got $got"
	echo 'The greeting is wrong: change `Goodbye` to `Hello` in greet.sh'
	exit 1
fi
echo ok
