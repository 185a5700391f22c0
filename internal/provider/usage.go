package provider

// Usage counts the tokens spent on one model. No token is counted twice: Input leaves out those that
// were read from a cache or written to one, and Output includes reasoning.
type Usage struct {
	Model                                  string
	Input, CachedInput, CacheWrite, Output int
	// CacheWriteHour counts those among CacheWrite that are kept for an hour, at a higher price.
	CacheWriteHour int
	// Asked is the model that the call asked for, if the answer names it otherwise. Model is the answer's.
	Asked string
	// Tiers names what changes the price, and Unknown the fields that are in no count here, with spaces between.
	Tiers, Unknown string
}

// Tokens is the count of all kinds.
func (u Usage) Tokens() int { return u.Input + u.CachedInput + u.CacheWrite + u.Output }

// Opening is how a model answered in one trial, before any payload had reached it.
type Opening map[[32]byte]Answer // by a digest of the request

// Answer is one answer of a model, as it was sent.
type Answer struct{ ContentType, Body string }
