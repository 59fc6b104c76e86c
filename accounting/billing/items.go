package billing

const blockSize = 4096

// items is a list that grows by blocks. A slice of millions would need twice its memory each time that it grew.
type items struct {
	blocks []*[blockSize]item
	count  int
}

func (l *items) at(i int) *item { return &l.blocks[i/blockSize][i%blockSize] }

func (l *items) add(it item) {
	if l.count == len(l.blocks)*blockSize {
		l.blocks = append(l.blocks, new([blockSize]item))
	}
	*l.at(l.count) = it
	l.count++
}

// sorter sorts items, with package sort.
type sorter struct {
	*items
	compare func(a, b *item) int
}

func (s sorter) Len() int           { return s.count }
func (s sorter) Less(i, j int) bool { return s.compare(s.at(i), s.at(j)) < 0 }
func (s sorter) Swap(i, j int)      { *s.at(i), *s.at(j) = *s.at(j), *s.at(i) }
