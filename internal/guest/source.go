package guest

import "embed"

// Source holds the packages that the guest is made of, so that a binary with no checkout can build it.
//
//go:embed *.go bridge cmd fake freemodel mini supervisor
var Source embed.FS
