package scenarios

import (
	"crypto/sha256"
	"fmt"
)

// SetupDigest identifies what runs with the network before any trial: the setup command and the Dockerfile, with the
// image and the fixture that they run on. It is empty if there is neither.
func (s *Scenario) SetupDigest() string {
	if len(s.Setup) == 0 && s.DockerfileText == "" {
		return ""
	}
	fixture := []byte(s.Fixture)
	if !s.live() {
		fixture = s.filesDigest()
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", s.Setup, s.DockerfileText, s.Image, fixture)))
}
