package api

import "testing"

// No user's name can make a token stand for another user, or for the host itself.
func FuzzHostToken(f *testing.F) {
	f.Add("secret", "ann")
	f.Add("a:b", ":%3A +\n")
	f.Fuzz(func(t *testing.T, credential, user string) {
		if gotCredential, gotUser, ok := SplitHostToken(HostToken(credential, user)); !ok || gotCredential != credential || gotUser != user {
			t.Errorf("got %q and %q, %t", gotCredential, gotUser, ok)
		}
	})
}
