package replay

// heap yields its least key first. Unlike container/heap it boxes nothing, which counts at millions of jobs.
type heap []uint64

func (h *heap) push(key uint64) {
	*h = append(*h, key)
	keys, i := *h, len(*h)-1
	for ; i > 0 && keys[(i-1)/2] > key; i = (i - 1) / 2 {
		keys[i] = keys[(i-1)/2]
	}
	keys[i] = key
}

func (h *heap) pop() uint64 {
	keys := *h
	least, last := keys[0], keys[len(keys)-1]
	keys = keys[:len(keys)-1]
	*h = keys
	if len(keys) == 0 {
		return least
	}
	i := 0
	for child := 1; child < len(keys); child = 2*i + 1 {
		if child+1 < len(keys) && keys[child+1] < keys[child] {
			child++
		}
		if keys[child] >= last {
			break
		}
		keys[i], i = keys[child], child
	}
	keys[i] = last
	return least
}

// nodeSet is a set of nodes, by index.
type nodeSet []uint64

func newNodeSet(nodes int) nodeSet { return make(nodeSet, (nodes+63)/64) }

func (s nodeSet) add(node int)      { s[node/64] |= 1 << (node % 64) }
func (s nodeSet) remove(node int)   { s[node/64] &^= 1 << (node % 64) }
func (s nodeSet) has(node int) bool { return s[node/64]&(1<<(node%64)) != 0 }
