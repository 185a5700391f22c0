//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
)

var errNotLinux = fmt.Errorf("%w: the native sandbox needs Linux; start Docker and run `reprobe images build`", errUnavailable)

// NewNative fails: the native sandbox is made of Linux namespaces.
func NewNative(context.Context) (Backend, error) { return nil, errNotLinux }

func nativeNeeds(context.Context, Options) []Need {
	return []Need{{Name: "system", Err: errors.New("it is made of Linux namespaces; use the Docker sandbox")}}
}
