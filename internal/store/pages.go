package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"os"
)

// pages reads bbolt's file without bbolt, which trusts every offset: one wrong bit can send it round in a circle,
// or past a record. Here no page is read twice, so any file takes a time in proportion to its size.
type pages struct {
	file io.ReaderAt
	meta
	seen []bool
}

// meta is what one of the file's first two pages says. They take turns, so that one is always a transaction behind.
type meta struct {
	pageSize, root, freelist, count, transaction uint64
}

// The layout of bbolt's version 2.
const (
	boltMagic    = 0xED0CDAED
	boltVersion  = 2
	metaSize     = 64
	headerSize   = 16 // of a page, of each of its elements, and of a bucket
	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01
	manyFree     = 0xFFFF
)

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }

func readMeta(file io.ReaderAt, offset uint64) (meta, error) {
	b := make([]byte, metaSize)
	if _, err := file.ReadAt(b, int64(offset+headerSize)); err != nil && !errors.Is(err, io.EOF) {
		return meta{}, err
	}
	sum := fnv.New64a()
	sum.Write(b[:metaSize-8])
	if u32(b) != boltMagic || u32(b[4:]) != boltVersion || u64(b[metaSize-8:]) != sum.Sum64() || u32(b[8:]) < headerSize+metaSize {
		return meta{}, damagedf("its header is not that of a store")
	}
	return meta{pageSize: u32(b[8:]), root: u64(b[16:]), freelist: u64(b[32:]), count: u64(b[40:]), transaction: u64(b[48:])}, nil
}

var errEmpty = errors.New("it is empty")

// readPages needs both meta pages whole. bbolt would fall back on the other, and so undo the last transaction.
// What that one says comes with the error.
func readPages(file *os.File) (*pages, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if info.Size() == 0 {
		return nil, errEmpty
	}
	m, err := readMeta(file, 0)
	other, otherErr := readMeta(file, cmp.Or(m.pageSize, uint64(os.Getpagesize())))
	if other.transaction > m.transaction {
		m = other
	}
	if err == nil { // salvage goes on with either page
		err = otherErr
	}
	switch {
	case m.transaction <= 1 && err != nil:
		return nil, err
	case m.transaction <= 1:
		return nil, errEmpty // bbolt laid it out, and nothing was ever stored
	case m.count > uint64(info.Size())/m.pageSize:
		return nil, damagedf("it is cut short at %d of %d bytes", info.Size(), m.count*m.pageSize)
	}
	return &pages{file: file, meta: m, seen: make([]bool, m.count)}, err
}

func errPage(id uint64) error { return damagedf("page %d", id) }

// claim notes that a page has a use. None may have two.
func (p *pages) claim(id uint64) error {
	if id < 2 || id >= p.count || p.seen[id] {
		return errPage(id)
	}
	p.seen[id] = true
	return nil
}

// read returns a page with those that it overflows into.
func (p *pages) read(id uint64) ([]byte, error) {
	if err := p.claim(id); err != nil {
		return nil, err
	}
	page := make([]byte, p.pageSize)
	if err := p.readAt(page, id); err != nil {
		return nil, err
	}
	overflow := u32(page[12:])
	if u64(page) != id || id+overflow >= p.count {
		return nil, errPage(id)
	}
	for i := range overflow {
		if err := p.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	page = append(page, make([]byte, overflow*p.pageSize)...)
	return page, p.readAt(page[p.pageSize:], id+1)
}

// readAt takes a bad sector for damage, like any other.
func (p *pages) readAt(into []byte, id uint64) error {
	if _, err := p.file.ReadAt(into, int64(id*p.pageSize)); err != nil {
		return damagedf("page %d: %w", id, err)
	}
	return nil
}

// checkFreelist makes sure that no page which was read would be given out as free.
func (p *pages) checkFreelist() error {
	page, err := p.read(p.freelist)
	if err != nil {
		return err
	}
	count, ids := u16(page[10:]), page[headerSize:]
	if count == manyFree {
		count, ids = u64(ids), ids[8:]
	}
	if u16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return errPage(p.freelist)
	}
	for i := range count {
		if err := p.claim(u64(ids[8*i:])); err != nil {
			return err
		}
	}
	return nil
}

// eachBucket visits the names of the buckets, each with the header that eachRecord needs.
func (p *pages) eachBucket(visit func(name, header []byte) error) error {
	return (&tree{pages: p, flags: bucketFlag, visit: visit}).descend(p.root, nil)
}

// eachRecord visits a bucket's records in order.
func (p *pages) eachRecord(header []byte, visit func(key, value []byte) error) error {
	t := &tree{pages: p, visit: visit}
	switch {
	case len(header) == headerSize:
		return t.descend(u64(header), nil)
	case len(header) >= 2*headerSize && u64(header) == 0 && u16(header[headerSize+8:]) == leafPage:
		return t.walk(header[headerSize:], nil) // a small bucket lies within its header
	}
	return errPage(p.root)
}

// tree walks one B+tree, whose leaves' elements all have the same flags.
type tree struct {
	*pages
	flags uint64
	visit func(key, value []byte) error
	last  []byte
}

func (t *tree) descend(id uint64, first []byte) error {
	page, err := t.read(id)
	if err != nil {
		return err
	}
	return t.walk(page, first)
}

// walk visits all that is in or below a page. first is the key under which its parent has it, or nil for a root.
func (t *tree) walk(page, first []byte) error {
	id, kind, count := u64(page), u16(page[8:]), u16(page[10:])
	// The keys and values follow the elements with no gap, which shows a wrong count, offset or size.
	next := headerSize * (count + 1)
	if kind != leafPage && (kind != branchPage || count == 0) || next > uint64(len(page)) {
		return errPage(id)
	}
	for i := range count {
		at := headerSize * (i + 1)
		e := page[at:]
		flags, offset, keySize, valueSize := u32(e), u32(e[4:]), u32(e[8:]), u32(e[12:])
		if kind == branchPage {
			flags, offset, keySize, valueSize = t.flags, u32(e), u32(e[4:]), 0
		}
		if flags != t.flags || at+offset != next || next+keySize+valueSize > uint64(len(page)) {
			return errPage(id)
		}
		key, value := page[next:][:keySize], page[next+keySize:][:valueSize]
		next += keySize + valueSize
		var err error
		if kind == branchPage {
			err = t.descend(u64(e[8:]), key)
		} else {
			err = t.visitInOrder(id, key, value)
		}
		if err != nil {
			return err
		}
		if i == 0 && first != nil && !bytes.Equal(key, first) {
			return errPage(id)
		}
	}
	return nil
}

func (t *tree) visitInOrder(page uint64, key, value []byte) error {
	// A record's own checksum names the damage best, so it is asked first.
	if err := t.visit(key, value); err != nil {
		return err
	}
	if bytes.Compare(key, t.last) <= 0 {
		return errPage(page)
	}
	t.last = key
	return nil
}
