// Package digest makes what the store keeps in place of a token, a cookie or a mailed link.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
)

// Of returns a secret's SHA-256, in hex. Stores hold these as keys, so the form must never change.
func Of(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
