package history

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read visits the records of a file of any format, in order. A record is valid only during its visit,
// but its runs may be copied. A bad record is visited with its Fault, and the reading goes on.
func Read(file io.Reader, visit func(*Record) error) error {
	text, head, err := Decode(file)
	if err != nil {
		return err
	}
	switch head = bytes.TrimSpace(head); {
	case len(head) == 0:
	case head[0] == '[' || head[0] == '{':
		return readJSON(text, head[0] == '[', visit)
	case bytes.HasPrefix(head, []byte("<?xml")):
		return errors.New("XML is not read: use condor_history -long or -json")
	case bytes.IndexByte(head, '\r') >= 0 && bytes.IndexByte(head, '\n') < 0:
		return errors.New(`its lines end in a bare CR: convert it with tr '\r' '\n'`)
	case bytes.IndexByte(head, 0) >= 0 && !Sniff(head):
		return errors.New("it is neither text nor gzipped text")
	}
	return (&scanner{source: text}).each(visit)
}

// Tail reads an epoch history that is still being written, from the start of a record. With each record it
// gives the length of the text up to the record's end. It returns the length of all that it has dealt with,
// which leaves out a half-written record.
func Tail(text io.Reader, visit func(record *Record, length int64) error) (int64, error) {
	s := &scanner{source: text, growing: true}
	err := s.each(func(record *Record) error { return visit(record, s.offset) })
	return s.offset, err
}

var attributeLine = regexp.MustCompile(`(?m)^\s*([A-Za-z_]\w* *= *\S|[\[{]\s*[{"\]]|\*\*\* )`)

// Sniff reports whether text, which begins a file and is not gzipped, looks like job ads.
func Sniff(text []byte) bool { return attributeLine.Match(text) }

func (s *scanner) each(visit func(*Record) error) error {
	var a ad
	var record Record
	for {
		if err := s.scan(&a); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("after line %d: %w", s.lines, err)
		}
		if a.interpret(&record) {
			if err := visit(&record); err != nil {
				return err
			}
		}
	}
}

// Decode undoes gzip, a byte order mark and UTF-16, and returns the text with its first bytes.
func Decode(file io.Reader) (text io.Reader, head []byte, err error) {
	const deepest = 4 // a gzip file can hold itself
	for range deepest {
		buffered := bufio.NewReader(file)
		head, err = buffered.Peek(buffered.Size())
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, nil, err
		case bytes.HasPrefix(head, []byte("\x1f\x8b")):
			if file, err = gzip.NewReader(buffered); err != nil {
				return nil, nil, err
			}
		case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
			file = transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
		case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
			_, err = buffered.Discard(3)
			return buffered, head[3:], err
		default:
			return buffered, head, nil
		}
	}
	return nil, nil, errors.New("it is gzipped too many times over")
}
