package netplay

// A browser takes a certificate by its hash only if that lasts 14 days at most, but an invite must
// last as long as its host. So an invite carries the host's public key, and the certificate is a
// function of the key and the week, which a guest can compute for itself. No issuer vouches for
// it, so its signature is blank. The TLS handshake still proves that the host has the private key.

import (
	"encoding/asn1"
	"time"
)

const (
	week = 7 * 24 * time.Hour
	// A certificate is valid for this long on each side of its week, for guests whose clocks are wrong.
	clockSlack = 3 * 24 * time.Hour
)

// A hostKey is a point of the curve P-256: X, then Y.
type hostKey [64]byte

// certificate returns the key's X.509 certificate for the week of a time. Hosts and
// guests must agree on every byte, so a change here is a change of protocol.
func (k *hostKey) certificate(at time.Time) []byte {
	type algorithm struct {
		ID    asn1.ObjectIdentifier
		Curve asn1.ObjectIdentifier `asn1:"optional"`
	}
	type attribute struct {
		Type  asn1.ObjectIdentifier
		Value string
	}
	type extension struct {
		ID    asn1.ObjectIdentifier
		Value []byte
	}
	type name struct {
		Attributes []attribute `asn1:"set"`
	}
	bits := func(data ...byte) asn1.BitString { return asn1.BitString{Bytes: data, BitLength: 8 * len(data)} }
	var c struct {
		Body struct {
			Version   int `asn1:"explicit,tag:0"`
			Serial    int64
			Algorithm algorithm
			Issuer    name
			Validity  struct{ From, To time.Time }
			Subject   name
			Key       struct {
				Algorithm algorithm
				Point     asn1.BitString
			}
			Extensions []extension `asn1:"explicit,tag:3"` // Chromium needs at least one
		}
		Algorithm algorithm
		Signature asn1.BitString
	}
	b, start := &c.Body, at.UTC().Truncate(week)
	b.Version, b.Serial = 2, start.Unix()
	b.Algorithm.ID = asn1.ObjectIdentifier{1, 2, 840, 10045, 4, 3, 2} // ecdsa-with-SHA256
	b.Issuer = name{[]attribute{{asn1.ObjectIdentifier{2, 5, 4, 3}, "Framerail host"}}}
	b.Validity.From, b.Validity.To, b.Subject = start.Add(-clockSlack), start.Add(week+clockSlack), b.Issuer
	b.Key.Algorithm = algorithm{asn1.ObjectIdentifier{1, 2, 840, 10045, 2, 1}, asn1.ObjectIdentifier{1, 2, 840, 10045, 3, 1, 7}} // ecPublicKey, P-256
	b.Key.Point = bits(append([]byte{4}, k[:]...)...)
	b.Extensions = []extension{{asn1.ObjectIdentifier{2, 5, 29, 15}, []byte{3, 2, 7, 0x80}}} // keyUsage: digitalSignature
	c.Algorithm, c.Signature = b.Algorithm, bits(0x30, 6, 2, 1, 1, 2, 1, 1)                  // r = s = 1

	der, _ := asn1.Marshal(c) // These types always marshal.
	return der
}
