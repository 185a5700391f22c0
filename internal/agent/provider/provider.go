// Package provider knows what the errors of the models' APIs mean.
package provider

import (
	"net/http"
	"strings"
)

// RefusesKey reports whether an error says that the key is bad. Gemini says so with a 400.
func RefusesKey(status int, message string) bool {
	return status == http.StatusUnauthorized ||
		status == http.StatusBadRequest && (strings.Contains(message, "API key not valid") || strings.Contains(message, "API key expired"))
}
