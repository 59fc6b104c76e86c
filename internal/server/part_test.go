package server

import "testing"

// Parts embed the server, so a method of its own with a hook's name would make every part call the cycle again.
func TestTheServerHasNoHook(t *testing.T) {
	switch hook := any(&Server{}).(type) {
	case part, settler, preparer, recorder, renamer, worker, statusAdder:
		t.Errorf("%T has the method of a part", hook)
	}
}
