#!/bin/sh
# total.sh PACKETS
. ./prices.conf
echo $(($1 * PACKET_CENTS))
