package engine

import (
	"bytes"
	_ "embed"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
)

// WithSettings is the start of a bash script whose input is Settings.
//
//go:embed settings.sh
var WithSettings string

// registryVariables tell package managers where to download from.
var registryVariables = []string{
	"NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER",
	"GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_DEFAULT_INDEX", "UV_INDEX_URL",
}

// certificateVariables name files of authorities that the host trusts, such as a company proxy's.
var certificateVariables = []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE"}

// Settings returns what a Job needs in order to download as the host does.
func Settings() []byte {
	files := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}
	for _, name := range certificateVariables {
		files = append(files, os.Getenv(name))
	}
	slices.Sort(files)
	var settings bytes.Buffer
	for _, file := range slices.Compact(files) {
		settings.Write(CertificatesIn(file))
	}
	settings.WriteByte(0)
	for _, name := range slices.Concat(proxyVariables, registryVariables) {
		if value := os.Getenv(name); value != "" {
			fmt.Fprintf(&settings, "%s=%s\x00", name, value)
		}
	}
	settings.WriteByte(0)
	return settings.Bytes()
}

// CertificatesIn leaves out all else that a PEM file may hold, such as a private key.
func CertificatesIn(file string) (certificates []byte) {
	data, _ := os.ReadFile(file) // most of the places do not exist
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}
