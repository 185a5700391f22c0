package secrets

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

// Made-up tokens are put together here, so that no scanner takes this file for a leak.
var (
	filler      = strings.Repeat("aB3dE6gH9", 10)
	githubToken = "ghp" + "_" + filler[:36]
	keyHeader   = "-----BEGIN OPENSSH PRIVATE" + " KEY-----"
)

func TestSecretsAreKnownByName(t *testing.T) {
	for _, name := range strings.Fields(`.env api/.env.local .ENV.production prod.env .envrc .netrc id_ed25519 tls/server.key cert.p12
		.env~ ..env.swp .env_prod config/secrets.yml credentials.json .aws/config .ssh/known_hosts terraform.tfstate prod.auto.tfvars .claude/.credentials.json`) {
		if !Named(name) {
			t.Errorf("%s would enter", name)
		}
	}
	for _, name := range strings.Fields(`.env.example .env.sample sample.env env.go environment.yml id_ed25519.pub keys.go secrets.py
		.npmrc ca.pem .claude/settings.json .codex/config.toml docs/credentials.md`) {
		if Named(name) {
			t.Errorf("%s would be left out", name)
		}
	}
}

func TestSecretsAreKnownByContent(t *testing.T) {
	for text, want := range map[string]bool{
		githubToken: true,
		"url = https://" + githubToken + "@forge.invalid/a":               true,
		`{"log": "token:\n` + githubToken + `"}`:                          true,
		"\xff\xfe" + strings.Join(strings.Split(githubToken, ""), "\x00"): true,
		"id = AKIA" + strings.Repeat("Q7", 8):                             true,
		"AWS_SECRET_ACCESS_KEY=" + filler[:40]:                            true,
		`key: "AIza` + filler[:35] + `"`:                                  true,
		"KEY=sk-" + "ant-api03-" + filler:                                 true,
		"//registry.invalid/:_auth" + "Token=" + filler[:12]:              true,
		keyHeader + "\nshort\n":                                           true,
		`{"private_key": "` + keyHeader + `\n` + filler + `"}`:            true,

		"//registry.invalid/:_authToken=${NPM_TOKEN}":   false,
		"id = AKIAIOSFODNN7EXAMPLE":                     false,
		"token: ghp_" + strings.Repeat("x", 36):         false,
		"flask-" + strings.Repeat("0a1b", 10) + ".tar":  false,
		`if line == "` + keyHeader + `" {`:              false,
		"-----BEGIN CERTIFICATE-----\n" + filler + "\n": false,
	} {
		if got := Holds("file", []byte(text)); got != want {
			t.Errorf("Holds(%q) = %t", text, got)
		}
	}
}

// A lock file that was taken for a secret would leave the project without its dependencies.
func TestChecksumsAreNotSecrets(t *testing.T) {
	random, sum := rand.NewChaCha8([32]byte{}), make([]byte, 64)
	for i := range 2000 {
		_, _ = random.Read(sum)
		text := base64.StdEncoding.EncodeToString(sum)
		at := 1 + i%40
		for _, prefix := range []string{"AIza", "AKIA"} {
			if line := "integrity: sha512-" + text[:at-1] + "Q" + prefix + text[at:]; Holds("pnpm-lock.yaml", []byte(line)) {
				t.Fatalf("%s counts as a secret", line)
			}
		}
	}
}
