// Package clients tests the scripted model and the relay against programs that others wrote: the
// providers' own SDKs as their clients, and a LiteLLM proxy behind the relay.
package clients
