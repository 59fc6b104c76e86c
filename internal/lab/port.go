package lab

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// Port is a loopback port that stays ours while the server on it is stopped and started.
type Port struct {
	// Address is HOST:PORT.
	Address string
	claim   net.Listener
}

// ReservePort picks a free port below the range that the kernel deals out, and claims it against
// other labs by an abstract socket, which goes when the process does.
func ReservePort() (*Port, error) {
	for range 200 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.N(12000))
		claim, err := net.Listen("unix", "@groupshare-lab-"+address)
		if err != nil {
			continue
		}
		port := &Port{address, claim}
		if probe, err := net.Listen("tcp", address); err == nil && probe.Close() == nil {
			return port, nil
		}
		port.Release()
	}
	return nil, errors.New("no free port on loopback")
}

// Release gives the port up.
func (p *Port) Release() { _ = p.claim.Close() }
