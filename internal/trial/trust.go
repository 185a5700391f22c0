package trial

import (
	"os"
	"slices"

	"reprobe/internal/engine"
)

// systemBundles are where Debian, Red Hat, SUSE, and macOS and Alpine keep their root certificates.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// trustedRoots are the certificates that clients in the sandbox trust. The tunnel leaves TLS intact,
// so there the agent must also trust what this machine does: the public roots, and a company's own.
func (r *Runner) trustedRoots() []byte {
	roots := r.authority.PEM()
	if len(r.Agent.Route.TunnelHosts) == 0 {
		return roots
	}
	for _, bundle := range slices.Concat([]string{os.Getenv("SSL_CERT_FILE")}, systemBundles) {
		if found := engine.CertificatesIn(bundle); len(found) > 0 {
			roots = append(roots, found...)
			break
		}
	}
	return append(roots, engine.CertificatesIn(os.Getenv("NODE_EXTRA_CA_CERTS"))...)
}
