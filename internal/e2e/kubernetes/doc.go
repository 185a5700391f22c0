// Package kubernetes tests the real binary on the real cluster of .ci/cluster.
package kubernetes
