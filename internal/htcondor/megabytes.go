package htcondor

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseMegabytes reads a size such as "4000", "512M", "4GB" or "1.5 GiB". As in HTCondor, a bare
// number is in MB, a GB is 1024 MB, and the result is rounded up.
func ParseMegabytes(text string) (int, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(lower, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(lower, unit), 64)
	var scale float64
	switch strings.TrimSpace(unit) {
	case "k", "kb", "kib":
		scale = 1.0 / 1024
	case "", "m", "mb", "mib":
		scale = 1
	case "g", "gb", "gib":
		scale = 1 << 10
	case "t", "tb", "tib":
		scale = 1 << 20
	}
	if mb := math.Ceil(n * scale); err == nil && mb >= 1 && mb <= math.MaxInt32 {
		return int(mb), nil
	}
	return 0, fmt.Errorf("%.40q is not a size such as 4000 (in MB), 512M or 1.5G", text)
}

// FormatMegabytes writes a size exactly, in GB if it is a whole number of them.
func FormatMegabytes(mb int) string {
	if mb > 0 && mb%1024 == 0 {
		return strconv.Itoa(mb/1024) + " GB"
	}
	return strconv.Itoa(mb) + " MB"
}
