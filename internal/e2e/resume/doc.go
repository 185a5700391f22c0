// Package resume tests that the real binary loses nothing: to kills, interrupts, a full disk, or a later release.
package resume
