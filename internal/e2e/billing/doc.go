// Package billing tests the paid lane through the real binary, against mock providers on loopback.
package billing
