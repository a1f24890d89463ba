package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// ServerTLS reads a broker's certificate and private key from PEM files. Without either it returns nil.
func ServerTLS(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, errors.New("remote: TLS needs both a certificate and its private key")
	}
	certPEM, certErr := readText(certFile)
	keyPEM, keyErr := readText(keyFile)
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err = cmp.Or(certErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("remote: reading the certificate %s and its key %s: %w", certFile, keyFile, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// TrustTLS returns settings that trust only the authorities in a PEM file. Without a file it returns nil.
func TrustTLS(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := readText(caFile)
	if err != nil {
		return nil, fmt.Errorf("remote: reading the TLS authority: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("remote: %s holds no certificate in PEM form", caFile)
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}
