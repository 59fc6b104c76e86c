package ledger

import "encoding/binary"

// pack makes a stored value, which is a row of signed varints.
func pack(numbers ...int64) []byte {
	value := make([]byte, 0, 2*len(numbers)+8)
	for _, n := range numbers {
		value = binary.AppendVarint(value, n)
	}
	return value
}

// numbers is what is left to read of a value. Past its end it yields zeros, so a later version may add fields.
type numbers []byte

func (n *numbers) next() int64 {
	if rest := *n; len(rest) > 0 && rest[0] < 0x80 {
		*n = rest[1:]
		return int64(rest[0]>>1) ^ -int64(rest[0]&1)
	}
	value, length := binary.Varint(*n)
	if length <= 0 {
		*n = nil
		return 0
	}
	*n = (*n)[length:]
	return value
}

func (n *numbers) name() Name { return Name(n.next()) }
func (n *numbers) int() int   { return int(n.next()) }

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// words makes a key that sorts as its parts do.
func words(parts ...uint32) []byte {
	key := make([]byte, 0, 4*len(parts))
	for _, part := range parts {
		key = binary.BigEndian.AppendUint32(key, part)
	}
	return key
}

func word(key []byte, i int) uint32 { return binary.BigEndian.Uint32(key[4*i:]) }
