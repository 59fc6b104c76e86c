package purchase

import "math"

// HPL is the prediction of the time model in netlib's "HPL Scalability Analysis", with one process on each node.
type HPL struct {
	Rmax      float64 `json:"rmax_gflops"`
	Rpeak     float64 `json:"rpeak_gflops"`
	Nmax      int     `json:"nmax"`
	P         int     `json:"p"`
	Q         int     `json:"q"`
	BlockSize int     `json:"block_size"`
	Seconds   float64 `json:"seconds"`
}

// hplNode is what the model knows of one node.
type hplNode struct{ gflops, usableGB, gbps, latencyUS float64 }

const wordsPerGB = 1 << 30 / 8

// secondsPer returns the time of one flop in matrix multiplication, and of one word sent.
func (s *Site) secondsPer(n hplNode) (flop, word float64) {
	return 1 / (s.Efficiency * n.gflops * 1e9), 64 / (n.gbps * 1e9)
}

// hpl predicts a run on the largest matrix that fits.
func (s *Site) hpl(n hplNode, nodes int) HPL {
	return s.hplOfOrder(n, nodes, int(math.Sqrt(float64(nodes)*n.usableGB*wordsPerGB)))
}

func (s *Site) hplOfOrder(node hplNode, nodes, order int) HPL {
	rows := int(math.Sqrt(float64(nodes)))
	for nodes%rows != 0 {
		rows--
	}
	h := HPL{Rpeak: float64(nodes) * node.gflops, Nmax: order, P: rows, Q: nodes / rows, BlockSize: s.BlockSize}
	if order == 0 {
		return h
	}
	gamma, beta := s.secondsPer(node)
	alpha := node.latencyUS / 1e6
	n, p, q, nb := float64(order), float64(h.P), float64(h.Q), float64(h.BlockSize)
	flops := 2 * n * n * n / 3
	h.Seconds = gamma*flops/(p*q) + beta*n*n*(3*p+q)/(2*p*q) + alpha*n*((nb+1)*math.Log2(p)+p)/nb
	h.Rmax = flops / h.Seconds / 1e9
	return h
}

// hplCeiling is the most Rmax for each node, in any number. It drops the latency, and takes the best grid
// there could be: 3P+Q is at least 2*sqrt(3PQ).
func (s *Site) hplCeiling(n hplNode) float64 {
	gamma, beta := s.secondsPer(n)
	return 1 / (gamma + 1.5*math.Sqrt(3)*beta/math.Sqrt(n.usableGB*wordsPerGB)) / 1e9
}
