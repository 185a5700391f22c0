// Package internal holds the source of the guest, so that a binary with no checkout can build it.
package internal

import "embed"

// GuestSource has the packages that the guest is made of.
//
//go:embed bridge guest paths standin/fake standin/freemodel standin/mini supervisor util/shellword
var GuestSource embed.FS
