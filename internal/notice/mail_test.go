package notice

import (
	"net"
	"testing"
)

func TestTheGreetingIsAWholeNameOrAnAddress(t *testing.T) {
	for _, test := range []struct{ host, address, want string }{
		{"cm.example.org", "192.0.2.1", "cm.example.org"},
		{"cm", "192.0.2.1", "[192.0.2.1]"},
		{"localhost.localdomain", "2001:db8::1", "[IPv6:2001:db8::1]"},
	} {
		if got := heloName(test.host, &net.TCPAddr{IP: net.ParseIP(test.address), Port: 4000}); got != test.want {
			t.Errorf("%s at %s greets with %q, want %q", test.host, test.address, got, test.want)
		}
	}
}
