// Package model tests the real binary against a real language model, the one that .ci/model serves.
package model
