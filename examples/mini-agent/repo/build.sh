#!/bin/sh
cp tally.sh tally && chmod +x tally
