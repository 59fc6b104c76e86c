package api

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
)

// trust says which server certificates the client accepts. Nil means the system's authorities.
func (s ClientSettings) trust() (*tls.Config, error) {
	if s.PinnedCert != "" {
		return pin(s.PinnedCert)
	}
	return TrustFile(s.CAFile)
}

// TrustFile accepts the authorities of a ca_file, or the system's if none is named.
func TrustFile(path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("ca_file %s holds no PEM certificate", path)
	}
	return &tls.Config{RootCAs: roots}, nil
}

// pin accepts the first certificate of a file and no other, whatever its names.
func pin(path string) (*tls.Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("pinned_cert: %w", err)
	}
	block, rest := pem.Decode(text)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, fmt.Errorf("pinned_cert %s holds no PEM certificate", path)
	}
	return &tls.Config{
		// The check by name and authority gives way to the stricter one below.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, block.Bytes) {
				return fmt.Errorf("the server's certificate is not the one in %s", path)
			}
			return nil
		},
	}, nil
}
