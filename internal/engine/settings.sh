# Takes the host's registry settings from standard input: certificates, then NAME=VALUE pairs, each
# ended by a NUL, then an empty field. They live in this process and in /dev/shm, neither of which
# an image keeps.
IFS= read -rd '' certificates
if [ -n "$certificates" ]; then
	bundle=/dev/shm/reprobe-ca.pem
	printf '%s\n' "$certificates" >$bundle
	for own in /etc/ssl/certs/ca-certificates.crt /opt/reprobe/lib/ca-certificates.crt; do
		if [ -r $own ]; then printf '%s\n' "$(<$own)" >>$bundle; fi
	done
	export SSL_CERT_FILE=$bundle NODE_EXTRA_CA_CERTS=$bundle REQUESTS_CA_BUNDLE=$bundle PIP_CERT=$bundle \
		CURL_CA_BUNDLE=$bundle GIT_SSL_CAINFO=$bundle CARGO_HTTP_CAINFO=$bundle
fi
while IFS= read -rd '' setting && [ -n "$setting" ]; do
	export "${setting?}"
done
exec </dev/null
