package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"time"
)

// SelfSigned returns a certificate for 127.0.0.1 and its key, in PEM.
func SelfSigned() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{NotAfter: time.Now().AddDate(0, 0, 7), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	if certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private); err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), err
}

// useTLS gives the controller a certificate of its own signing.
func (s *Site) useTLS(home string) error {
	certificate, key, err := SelfSigned()
	if err != nil {
		return err
	}
	s.URL, s.caFile = "https://"+s.port.Address, filepath.Join(home, "tls.crt")
	keyFile := filepath.Join(home, "tls.key")
	if err := s.WriteFile(s.caFile, string(certificate), 0o644); err != nil {
		return err
	}
	if err := s.WriteFile(keyFile, string(key), 0o600); err != nil {
		return err
	}
	return s.WriteConfig(fmt.Sprintf("[server]\ntls_cert = %q\ntls_key = %q", s.caFile, keyFile))
}
