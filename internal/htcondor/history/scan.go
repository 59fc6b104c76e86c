package history

import (
	"bytes"
	"errors"
	"io"
)

// maxRecord is the length, in bytes, of the longest record that is read.
const maxRecord = 16 << 20

// scanner cuts text into ads. An ad ends with its banner, with a blank line or with the text.
type scanner struct {
	source io.Reader
	// growing says that HTCondor still writes the text, so that only a banner ends an ad.
	growing bool

	buffer  []byte
	unread  []byte // the tail of buffer
	drained bool

	// offset and lines count what lies before unread.
	offset int64
	lines  int
	// bannered says that the ad before ended with a banner, so that this one should too.
	bannered bool
}

// scan reads the next ad. It returns io.EOF when there is none.
func (s *scanner) scan(a *ad) error {
	for {
		length, lines, whole := s.cut(a)
		switch {
		case whole || s.drained && !s.growing && length > 0:
			a.text, a.line = s.unread[:length], s.lines+1
			s.advance(length, lines)
			if a.blank {
				continue
			}
			if !whole && s.bannered {
				a.fault = CutShort
			}
			s.bannered = a.banner != nil
			return nil
		case s.drained:
			return io.EOF
		case len(s.unread) > maxRecord:
			return s.skip(a)
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

func (s *scanner) advance(length, lines int) {
	s.unread, s.offset, s.lines = s.unread[length:], s.offset+int64(length), s.lines+lines
}

// cut notes the wanted attributes of the first unread ad, and says whether its end has been read.
func (s *scanner) cut(a *ad) (length, lines int, whole bool) {
	a.reset()
	for text := s.unread; length < len(text); {
		line := text[length:]
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		} else if s.growing || !s.drained {
			break
		}
		length += len(line)
		lines++
		if line[0] <= '*' || len(line) < shortestName {
			line = bytes.TrimSpace(line)
			if isBanner(line) {
				a.banner = line
				return length, lines, true
			}
			if len(line) == 0 && !s.growing && (a.blank || !s.bannered) {
				return length, lines, true
			}
			if len(line) < shortestName {
				continue
			}
		}
		a.blank = false
		if !wanted.mayBegin(line) {
			continue
		}
		name, value := cutAssignment(line)
		which := wanted.find(name)
		if old := a.values[which]; which == globalJobID && old != nil && !bytes.Equal(old, value) {
			a.fault = CutShort
			length = seam(text[:length])
			return length, bytes.Count(text[:length], newline), true
		}
		a.values[which] = value
	}
	return length, lines, false
}

var newline = []byte{'\n'}

func isBanner(line []byte) bool { return bytes.HasPrefix(line, []byte("***")) }

// seam finds where a second ad begins in the middle of one whose writing failed. The text ends with a line of
// the second. HTCondor sorts an epoch record's attributes, so the seam is where the order breaks.
func seam(text []byte) int {
	lastLine := func(end int) int { return bytes.LastIndexByte(text[:end-1], '\n') + 1 }
	start := lastLine(len(text))
	for after := bytes.ToLower(text[start:]); ; {
		previous := lastLine(start)
		line := bytes.ToLower(text[previous:start])
		if previous == 0 || bytes.Compare(line, after) > 0 || bytes.HasPrefix(line, []byte("globaljobid")) {
			return start
		}
		start, after = previous, line
	}
}

// skip passes over an ad that is too long, up to the next banner.
func (s *scanner) skip(a *ad) error {
	a.reset()
	a.fault, a.line = TooLong, s.lines+1
	const mark = "\n***"
	for {
		at := bytes.Index(s.unread, []byte(mark))
		length := at + 1
		if at < 0 && s.drained {
			length = len(s.unread)
		} else if at < 0 {
			length = max(0, len(s.unread)-len(mark))
		}
		s.advance(length, bytes.Count(s.unread[:length], newline))
		if at >= 0 || s.drained {
			return nil
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

// fill reads more behind what is unread. The buffer starts small enough to stay in the processor's cache.
func (s *scanner) fill() error {
	if size := max(128<<10, min(2*len(s.unread), maxRecord+1)); size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	filled := copy(s.buffer, s.unread)
	var err error
	for filled < len(s.buffer) && err == nil {
		var n int
		n, err = s.source.Read(s.buffer[filled:])
		filled += n
	}
	s.unread = s.buffer[:filled]
	if s.drained = errors.Is(err, io.EOF); s.drained {
		return nil
	}
	return err
}
